package toolout

import (
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
)

var _ = register(format{
	name:     "Ginkgo",
	triggers: []string{"• [FAILED]", "• [PANICKED]", "• [TIMEDOUT]", "• Failure", "•! Panic", "Suite] [FAILED]"},
	start:    func() parser { return &ginkgoParser{} },
})

var (
	ginkgoVerdict = lazyregexp.New(`^\[(?:FAILED|PANICKED|TIMEDOUT)\] (.*)$`)
	ginkgoAt      = lazyregexp.New(`^In \[.*\] at: (.+?)(?: @ .*)?$`)
	ginkgoNode    = lazyregexp.New(`\[(?:It|BeforeEach|AfterEach|JustBeforeEach|BeforeAll|AfterAll)\] ?`)
)

// ginkgoParser reads a failed spec, up to the rule that ends it.
type ginkgoParser struct {
	report *Report
	// named is set after the blank line that ends the spec's names and their places.
	named bool
	// declared is where the spec is, and last the latest place alone on a line: version 1 ends with the failure's.
	declared, last Place
}

func (p *ginkgoParser) line(out *output, l *Line) verdict {
	if p.report == nil {
		*p = ginkgoParser{report: &Report{Tool: "ginkgo", Test: &ci.Test{Runner: "ginkgo"}, LogLine: l.Number}}
		return hold
	}
	r := p.report
	place, rest, isPlace := openingIn(l, ".go")
	switch {
	case strings.HasPrefix(l.Text, "------------------------------"), startsWith(l.Text, "Summarizing ", "--- FAIL: "):
		p.end(out)
		return pass
	case !p.named && l.Text == "":
		p.named = true
	case !p.named && isPlace:
		p.declared = place
	case !p.named:
		r.Test.Name = Clip(strings.TrimSpace(r.Test.Name+" "+ginkgoNode.ReplaceAllString(l.Text, "")), MaxMessageBytes)
	case len(r.Frames) > 0:
		if isPlace && (rest == "" || strings.HasPrefix(rest, "+0x")) {
			r.frame(place)
		}
	case isPlace && rest == "":
		p.last = place
	default:
		p.explain(l)
	}
	return hold
}

func (p *ginkgoParser) explain(l *Line) {
	r := p.report
	if m := ginkgoAt.FindStringSubmatch(l.Text); m != nil {
		if place, ok := wholePlace(m[1]); ok {
			r.frame(place)
			r.quote(l)
		}
	} else if m := ginkgoVerdict.FindStringSubmatch(l.Text); m != nil {
		// The timeline has a line like this too, before the last.
		r.Message, r.Excerpt = "", nil
		r.say(m[1])
		r.quote(l)
	} else {
		r.say(l.Text)
		r.quote(l)
	}
}

func (p *ginkgoParser) end(out *output) {
	if r := p.report; r != nil {
		if len(r.Frames) == 0 && p.last.Path != "" {
			r.frame(p.last)
		}
		if p.declared.Path != "" {
			r.frame(p.declared)
			r.TestFile = Clip(p.declared.Path, maxPathBytes)
		}
		out.emit(*r)
	}
	p.report = nil
}
