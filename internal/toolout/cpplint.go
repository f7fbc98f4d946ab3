package toolout

import "github.com/ci-lsp/ci-lsp/internal/lazyregexp"

var _ = register(format{name: "cpplint", triggers: []string{"] [0]\n"}, parse: parseCpplint})

var cpplintMessage = lazyregexp.New(`^(.+?) +\[(\w+/[\w+]+)\] \[\d\]$`)

func parseCpplint(out *output, l *Line) verdict {
	place, rest, _ := l.place()
	m := cpplintMessage.FindStringSubmatch(rest)
	if m == nil {
		return pass
	}
	out.emitLine(l, Report{Place: place, Tool: "cpplint", Rule: m[2], Message: m[1]})
	return took
}
