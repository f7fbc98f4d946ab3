package toolout

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

var _ = register(format{
	name:     "Python traceback",
	triggers: []string{tracebackHeader, "\nFile \""},
	start:    func() parser { return &tracebackParser{} },
})

const tracebackHeader = "Traceback (most recent call last):"

var (
	pythonFrame     = regexp.MustCompile(`^File "([^"]+)", line (\d+)(?:,? in (.+))?$`)
	pythonException = regexp.MustCompile(`^[A-Za-z_][\w.<>]*(?::(?: |$)|$)`)
)

// pythonStack reads one traceback into a report. The test runners' parsers share it.
type pythonStack struct {
	// indent is that of the "File" lines.
	indent int
	source Line
}

// add reads a line of a traceback, and reports whether it was the exception that ends it.
// The frames are left outermost first.
func (s *pythonStack) add(r *Report, l *Line) (ended bool) {
	// An exception group draws a margin.
	text := strings.TrimLeft(l.Text, "| ")
	indent := l.Indent + len(l.Text) - len(text)
	if m := pythonFrame.FindStringSubmatch(text); m != nil {
		frame := placeAt(m[1], m[2], "")
		frame.Label = m[3]
		r.frame(frame)
		s.indent, s.source = indent, Line{}
		r.Excerpt = nil
		r.quote(l)
		return false
	}
	if len(r.Frames) == 0 {
		return false
	}
	if indent >= s.indent {
		r.quote(l)
		return false
	}
	if !pythonException.MatchString(text) {
		return false
	}
	r.say(text)
	r.quote(l)
	return true
}

// maxStrayLines is how many lines that fit nothing may interrupt a stack: standard output interleaves with it.
const maxStrayLines = 30

// tracebackParser reads a traceback that no test runner printed.
type tracebackParser struct {
	report *Report
	stack  pythonStack
	stray  int
	// last is the traceback that the next one may be chained to.
	last     *Report
	lastLine int
}

func (p *tracebackParser) line(out *output, l *Line) verdict {
	header := strings.HasSuffix(l.Text, tracebackHeader)
	switch {
	case header && strings.Contains(out.before(1).Text, "Exception ignored"):
		p.report = nil
		return pass
	case header, p.report == nil && isSyntaxErrorFrame(l):
		p.report, p.stack, p.stray = &Report{Tool: "python", IfFailed: true, LogLine: l.Number}, pythonStack{}, 0
	case p.report == nil:
		return pass
	}
	frames := len(p.report.Frames)
	if p.stack.add(p.report, l) {
		p.finish(out, l)
		return took
	}
	if p.stray++; len(p.report.Frames) != frames || strings.HasPrefix(l.Text, `File "`) {
		p.stray = 0
	}
	if p.stray > maxStrayLines {
		p.report = nil
		return pass
	}
	return watch
}

// isSyntaxErrorFrame knows the frame with no function, which a script that does not compile prints with no header.
func isSyntaxErrorFrame(l *Line) bool {
	m := pythonFrame.FindStringSubmatch(l.Text)
	return m != nil && m[3] == ""
}

func (p *tracebackParser) finish(out *output, l *Line) {
	r := *p.report
	p.report = nil
	if strings.HasPrefix(r.Message, "KeyboardInterrupt") {
		return
	}
	slices.Reverse(r.Frames)
	r.Rule, _, _ = strings.Cut(r.Message, ":")
	r.Severity = ci.Error
	p.last, p.lastLine = out.emit(r), l.Number
}

func (*tracebackParser) end(*output) {}
