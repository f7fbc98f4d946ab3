package toolout

import (
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
)

var _ = register(format{
	name:     "GCC and Clang",
	atPlace:  true,
	triggers: []string{": undefined reference to ", ": Assertion "},
	rank:     1,
	start:    func() parser { return &gccParser{} },
})

var (
	gccMessage = lazyregexp.New(`^(?:fatal )?(error|warning|note|remark|runtime error): (.+?)(?: \[(-W[^\]]+|-fpermissive|[a-z]+-[\w.,+-]+)\])?$`)
	// The linker and assert put the program's name first.
	gccNamedFirst = lazyregexp.New(`^(?:\S+: )?((?:[A-Za-z]:)?[^\s:]+\.\w+):(\d+):(?:\(\S+\):)? (undefined reference to .+|.*Assertion .+ failed\.)$`)
	gccGutter     = lazyregexp.New(`^(?:\d+ |\+\+\+ )?\|`)
)

var nativeExtensions = []string{
	".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def",
	".cppm", ".ixx", ".cu", ".cuh", ".ino", ".m", ".mm", ".s", ".S", ".swift",
}

// maxGapLines is how many lines of source and marks may lie between a diagnostic and its next note.
const maxGapLines = 4

// gccParser reads GCC, Clang, clang-tidy, clang-format and swiftc.
type gccParser struct {
	last *Report
	gap  int
	// required is the chain of template uses that GCC prints before the error in a template.
	required []Place
}

func (p *gccParser) line(out *output, l *Line) verdict {
	place, rest, ok := l.place()
	// The headers of the C++ library have no extension.
	if ok && (hasExtension(place.Path, nativeExtensions...) || strings.Contains(place.Path, "/include/")) {
		if m := gccMessage.FindStringSubmatch(rest); m != nil {
			return p.diagnostic(out, l, place, m)
		}
		if startsWith(rest, "required from ", "required by ", "recursively required ", "in ‘constexpr’ expansion", "in 'constexpr' expansion") {
			if place.Label = "required from here"; len(p.required) < MaxFrames {
				p.required = append(p.required, place.clipped())
			}
			return took
		}
	}
	if strings.Contains(l.Text, "undefined reference") || strings.HasSuffix(l.Text, " failed.") {
		if m := gccNamedFirst.FindStringSubmatch(l.Text); m != nil {
			out.emitLine(l, Report{Place: placeAt(m[1], m[2], ""), Message: m[3], IfFailed: strings.HasSuffix(m[3], " failed.")})
			return took
		}
	}
	if p.gap++; p.last == nil || p.gap > maxGapLines {
		return pass
	}
	return p.source(out, l)
}

// source quotes the code and the marks under a diagnostic.
func (p *gccParser) source(out *output, l *Line) verdict {
	r := p.last
	switch {
	case len(r.Notes) > 0:
	case gccGutter.MatchString(l.Text):
		r.quote(l)
		return hold
	case p.gap == 2 && strings.Contains(l.Text, "^") && strings.Trim(l.Text, "^~ ") == "":
		r.quote(out.before(1))
		r.quote(l)
	}
	return watch
}

func (p *gccParser) diagnostic(out *output, l *Line, place Place, m []string) verdict {
	level, message, flags := m[1], m[2], m[3]
	p.gap = 0
	place.Unit = ci.Bytes
	if level == "note" || level == "remark" {
		if place.Label = message; p.last != nil {
			p.attach(place)
		}
		return hold
	}
	r := Report{Place: place, Severity: severityOf(level), Message: message}
	r.Tool, r.Rule = nativeTool(out, place.Path, message, flags)
	if r.Tool == "gcc" {
		r.Unit = ci.Cells
	}
	if level == "runtime error" {
		// UBSan lets the program go on unless told otherwise.
		r.Tool, r.Unit, r.IfFailed = "ubsan", ci.Bytes, true
	}
	p.last = out.emitLine(l, r)
	for _, use := range p.required {
		use.Unit = r.Unit
		p.attach(use)
	}
	p.required = nil
	return hold
}

// attach lets an error in a library's template or macro stand on the code that used it.
func (p *gccParser) attach(place Place) {
	place.Unit = p.last.Unit
	if p.last.Severity == ci.Error && startsWith(place.Label, "required from", "in instantiation of", "in expansion of macro") {
		p.last.frame(place)
	} else {
		p.last.note(place)
	}
}

// nativeTool tells apart compilers that share a format, where anything does, and names the warning as their manuals do.
func nativeTool(out *output, path, message, flags string) (tool, rule string) {
	rule = strings.TrimSuffix(strings.TrimPrefix(flags, "-Werror,"), ",-warnings-as-errors")
	rule = strings.TrimSuffix(strings.Replace(rule, "-Werror=", "-W", 1), "=")
	switch {
	case hasExtension(path, ".swift"):
		return "swiftc", rule
	case rule == "-Wclang-format-violations":
		return "clang-format", ""
	case rule != "" && rule[0] != '-':
		return "clang-tidy", rule
	case rule == "-Werror":
		return "", ""
	case strings.Contains(message, "‘"), strings.HasPrefix(flags, "-Werror="):
		return "gcc", rule
	case strings.HasPrefix(flags, "-Werror,"), out.ran("clang"):
		return "clang", rule
	case out.ran("gcc"), out.ran("g++"):
		return "gcc", rule
	default:
		return "", rule
	}
}

func (*gccParser) end(*output) {}
