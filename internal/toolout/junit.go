package toolout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

var _ = register(format{
	name: "JUnit",
	triggers: []string{
		" FAILED\n", "<<< FAILURE!", "<<< ERROR!", "\n0) ", "\nMethodSource [", "Exception in thread \"",
		"] Failures:\n", "] Errors:\n", "] Flakes:\n",
	},
	rank:  1,
	start: func() parser { return &junitTests{} },
})

var (
	gradleTest = regexp.MustCompile(`^(?:Gradle (?:suite|Test Run \S+) > Gradle [tT]est[^>]* > )?([^>\s].*?) > (?:.* > )?(.+?) ?FAILED$`)
	// "test(com.acme.BoxTest)  Time elapsed: …" before Surefire 3, and "com.acme.BoxTest.test -- Time elapsed: …" since.
	surefireTest  = regexp.MustCompile(`^(?:.*?\[ERROR\] |Error: +)?(.+?)(?: --| ) Time elapsed: .*<<< (?:FAILURE|ERROR)!$`)
	surefireClass = regexp.MustCompile(`Tests run: .*<<< (?:FAILURE|ERROR)!(?: --? in (\S+))?`)
	// "BoxTest.test:6->check:14 text" in the closing summary; "Run 1: " comes first where tests are rerun.
	surefireSummary = regexp.MustCompile(`^(?:Run \d+: )?(?:[\w$]+>)?([\w$]+)\.([\w$]+):(\d+)((?:->\S+)?) ?(.*)$`)
	surefireLevel   = regexp.MustCompile(`^.*?\[(?:ERROR|WARNING|INFO)\] *`)
	junit4Name      = regexp.MustCompile(`^(.+)\(((?:[a-z_]\w*\.)+[A-Z][\w$]*)\)$`)
	junit5Name      = regexp.MustCompile(`^((?:[a-z_]\w*\.)*[A-Z][\w$]*)(?:\.(.+))?$`)
	junit4Numbered  = regexp.MustCompile(`^\d+\) (\w\S*\([\w.$]+\))$`)
	junit5Source    = regexp.MustCompile(`^MethodSource \[className = '(.+?)', methodName = '(.+?)'`)
	uncaughtOnJVM   = regexp.MustCompile(`^Exception in thread "main" (.+)$`)
)

// junitTests reads failed tests as Gradle, Surefire and JUnit's own launchers print them. They are held
// until the step ends, because Surefire says only then which of them passed on a rerun.
type junitTests struct {
	failed []*Report
	stack  *jvmStack
	// class is the one that Surefire is reporting on, and summary the list under way in its results.
	class, summary string
}

func (p *junitTests) line(out *output, l *Line) verdict {
	if r := p.header(l); r != nil {
		r.quote(l)
		if p.stack = (&jvmStack{report: r}); len(p.failed) < MaxReports {
			p.failed = append(p.failed, r)
		}
		return hold
	}
	if strings.Contains(l.Text, "<<< ") {
		if m := surefireClass.FindStringSubmatch(l.Text); m != nil {
			p.class, p.stack = Clip(m[1], maxPathBytes), nil
		}
	}
	if p.summarise(l) {
		p.stack = nil
		return hold
	}
	ended := startsWith(l.Text, "[INFO]", "> Task ", "FAILURE: ") || hasExtension(l.Text, " PASSED", " SKIPPED", " STARTED", " STANDARD_OUT", " STANDARD_ERROR")
	if p.stack == nil || ended || !p.stack.add(l) {
		p.stack = nil
		return pass
	}
	return watch
}

func (p *junitTests) header(l *Line) *Report {
	test := func(runner, class, name string) *Report {
		return &Report{Tool: "junit", Test: &ci.Test{Runner: runner, Name: Clip(name, MaxQuotedBytes), Suite: Clip(class, maxPathBytes)}}
	}
	match := func(pattern *regexp.Regexp, possible bool) []string {
		if !possible {
			return nil
		}
		return pattern.FindStringSubmatch(l.Text)
	}
	if m := match(gradleTest, strings.HasSuffix(l.Text, "FAILED")); m != nil {
		return test("gradle", m[1], m[2])
	}
	if m := match(surefireTest, strings.HasSuffix(l.Text, "!") && !strings.Contains(l.Text, "Tests run: ")); m != nil {
		class, name := splitJUnitName(strings.TrimSpace(m[1]))
		return test("maven", cmp.Or(class, p.class), name)
	}
	if m := match(junit4Numbered, strings.HasSuffix(l.Text, ")")); m != nil {
		if class, name := splitJUnitName(m[1]); class != "" {
			return test("junit", class, name)
		}
	}
	if m := junit5Source.FindStringSubmatch(l.Text); m != nil {
		return test("junit", m[1], m[2])
	}
	if m := uncaughtOnJVM.FindStringSubmatch(l.Text); m != nil {
		return &Report{Tool: "java", Message: Clip(m[1], MaxMessageBytes), IfFailed: true}
	}
	return nil
}

func splitJUnitName(printed string) (class, name string) {
	if m := junit4Name.FindStringSubmatch(printed); m != nil {
		return m[2], m[1]
	}
	if m := junit5Name.FindStringSubmatch(printed); m != nil && strings.Contains(printed, ".") {
		return m[1], cmp.Or(m[2], m[1])
	}
	return "", printed
}

// summarise reads Surefire's closing lists, and reports whether the line is in one.
func (p *junitTests) summarise(l *Line) bool {
	if hasExtension(l.Text, "] Failures:", "] Errors:", "] Flakes:") {
		p.summary = l.Text[strings.LastIndexByte(l.Text, ' ')+1:]
		return true
	}
	if p.summary == "" || startsWith(l.Text, "[INFO] --", "[INFO] BUILD") || strings.Contains(l.Text, "] Tests run: ") {
		p.summary = ""
		return false
	}
	text := l.Text[len(surefireLevel.FindString(l.Text)):]
	if p.summary == "Flakes:" {
		class, name := splitJUnitName(text)
		p.failed = slices.DeleteFunc(p.failed, func(r *Report) bool { return r.Test != nil && r.Test.Suite == class && r.Test.Name == name })
	} else if m := surefireSummary.FindStringSubmatch(text); m != nil && len(p.failed) < MaxReports && !p.hasTrace(m[1], m[2]) {
		r := &Report{Place: placeAt(m[1]+".java", m[3], ""), Tool: "junit", Test: &ci.Test{Runner: "maven", Name: m[2], Suite: m[1]}}
		r.say(cmp.Or(strings.TrimPrefix(m[5], "» "), "failed"))
		r.quote(l)
		p.failed = append(p.failed, r)
	}
	return true
}

func (p *junitTests) hasTrace(class, method string) bool {
	return slices.ContainsFunc(p.failed, func(r *Report) bool {
		return slices.ContainsFunc(r.Frames, func(f Place) bool { return f.Label == method && strings.HasSuffix(f.Class, class) })
	})
}

func (p *junitTests) end(out *output) {
	for _, r := range p.failed {
		if r.Path != "" || len(r.Frames) > 0 {
			out.emit(*r)
		}
	}
}
