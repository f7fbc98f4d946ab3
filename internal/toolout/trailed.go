package toolout

import (
	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
)

// trailed is the parser of a format whose report is one line, and may be followed by lines that add to it.
type trailed struct {
	// first returns the report that a line opens, or nil.
	first func(out *output, l *Line) *Report
	// more adds a following line to the report, if it belongs to it. indent is that of the first line.
	more func(r *Report, l *Line, indent int) bool

	report        *Report
	indent, lines int
}

// maxTrailingLines keeps an indented log from being read as one report's details.
const maxTrailingLines = 60

func (p *trailed) line(out *output, l *Line) verdict {
	if r := p.first(out, l); r != nil {
		p.report, p.indent, p.lines = r, l.Indent, 0
		return hold
	}
	if p.lines++; p.report != nil && p.lines < maxTrailingLines && p.more(p.report, l, p.indent) {
		return watch
	}
	p.report = nil
	return pass
}

func (*trailed) end(*output) {}

func startTrailed(first func(*output, *Line) *Report, more func(*Report, *Line, int) bool) func() parser {
	return func() parser { return &trailed{first: first, more: more} }
}

var codeFrame = lazyregexp.New(`^(?:>? *\d* *[|│╵·]|[~^]+$)`)

// isCodeFrame knows the numbered source lines and the carets that many tools draw.
func isCodeFrame(l *Line) bool {
	return l.Text != "" && !isLetter(l.Text[0]) && codeFrame.MatchString(l.Text)
}

// quoteCodeFrame is a trailed parser's more, for a report that only a code frame follows.
func quoteCodeFrame(r *Report, l *Line, _ int) bool {
	if isCodeFrame(l) {
		r.quote(l)
		return true
	}
	return false
}

// openingIn is Line.place for the files of one language.
func openingIn(l *Line, extensions ...string) (Place, string, bool) {
	place, rest, ok := l.place()
	return place, rest, ok && hasExtension(place.Path, extensions...)
}

// wholePlace reads a text that is a place and nothing else.
func wholePlace(text string) (Place, bool) {
	place, rest, ok := parsePlace(text)
	return place, ok && rest == ""
}

// previous returns the nearest earlier line that has text.
func (o *output) previous() *Line {
	for n := 1; n < lookBehind; n++ {
		if l := o.before(n); l.Text != "" {
			return l
		}
	}
	return &Line{}
}
