package toolout

import (
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
)

var _ = register(format{name: "mypy", atPlace: true, rank: -1, start: func() parser { return &mypyParser{} }})

var (
	mypyMessage = lazyregexp.New(`^(?:(\d+):(\d+): )?(error|warning|note): (.*)$`)
	mypyCode    = lazyregexp.New(`(?:^| )\[([a-z][a-z-]*)\]$`)
)

// maxMypyWrap is how many lines --pretty may wrap a message over.
const maxMypyWrap = 6

type mypyParser struct {
	report *Report
	// wrapped is the lines after a message with no code. They are its end only if a code follows.
	wrapped []string
}

func (p *mypyParser) line(out *output, l *Line) verdict {
	place, rest, ok := openingIn(l, ".py", ".pyi")
	if !ok {
		return p.follow(l)
	}
	m := matchIf(strings.Contains(rest, ": "), mypyMessage, rest)
	if m == nil {
		p.report = nil
		return pass
	}
	p.wrapped = nil
	if m[3] == "note" {
		return p.note(place, m[4], l)
	}
	if place.Unit = ci.Bytes; m[1] != "" {
		place.EndLine, place.EndColumn = number(m[1]), number(m[2])+1
	}
	r := Report{Place: place, Tool: "mypy", Severity: severityOf(m[3])}
	r.Message, r.Rule = cutMypyCode(m[4])
	p.report = out.emitLine(l, r)
	return hold
}

// note adds to the error before it. Alone, it is the answer to reveal_type or advice.
func (p *mypyParser) note(place Place, text string, l *Line) verdict {
	switch {
	case p.report == nil:
		return took
	case place.Path == p.report.Path && place.Line == p.report.Line:
		p.report.quote(l)
	case strings.HasSuffix(text, "defined here"):
		place.Label = text
		p.report.note(place)
	}
	return hold
}

func (p *mypyParser) follow(l *Line) verdict {
	if p.report == nil || l.Text == "" || p.report.Rule != "" || len(p.wrapped) == maxMypyWrap {
		p.report = nil
		return pass
	}
	text, code := cutMypyCode(l.Text)
	if p.wrapped = append(p.wrapped, text); code != "" {
		p.report.Message = Clip(strings.TrimSpace(p.report.Message+" "+strings.Join(p.wrapped, " ")), MaxMessageBytes)
		p.report.Rule = Clip(code, MaxQuotedBytes)
	}
	return watch
}

func cutMypyCode(text string) (message, code string) {
	start := max(strings.LastIndex(text, " ["), 0)
	if m := mypyCode.FindStringSubmatch(text[start:]); m != nil {
		return strings.TrimSpace(text[:start]), m[1]
	}
	return text, ""
}

func (*mypyParser) end(*output) {}
