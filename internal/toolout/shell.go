package toolout

import "github.com/ci-lsp/ci-lsp/internal/lazyregexp"

var _ = register(format{name: "shell", triggers: []string{": line 0: ", ".sh: 0: "}, start: func() parser { return &shellParser{} }})

// Bash's form, and dash's. After a syntax error, Bash quotes the line in a second message.
var shellError = lazyregexp.New("^([^\\s:]+): (?:line )?(\\d+): ([^`].*)$")

// maxLinesAfterShellError leaves room for the last words of make or npm.
const maxLinesAfterShellError = 3

// shellParser reads a script's own error. Scripts run on past most of them, so it counts only at a step's end.
type shellParser struct {
	report *Report
	count  int
}

func (p *shellParser) line(out *output, l *Line) verdict {
	m := shellError.FindStringSubmatch(l.Text)
	// For a program that was killed, the shell gives its process's number and the signal.
	if m == nil || isDigit(m[3][0]) || m[3][0] == ' ' {
		return pass
	}
	p.report, p.count = &Report{Place: placeAt(m[1], m[2], ""), Tool: "shell", Message: m[3], IfFailed: true}, out.count
	p.report.quote(l)
	return took
}

func (p *shellParser) end(out *output) {
	if p.report != nil && out.count-p.count <= maxLinesAfterShellError+1 {
		out.emit(*p.report)
	}
}
