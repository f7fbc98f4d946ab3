package artifact

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joshdk/go-junit"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/toolout"
)

// testCase is a case that did not pass.
type testCase struct {
	junit.Test
	suite   *junit.Suite
	verdict junit.Error
	// file is the nearest "file" attribute of the case or its suites.
	file string
}

func (r *Report) addJUnit(text []byte) error {
	pruned, err := prune(text)
	if err != nil {
		return err
	}
	suites, err := junit.Ingest(pruned)
	if err != nil {
		return fmt.Errorf("the JUnit report is damaged (%s)", tidy(err.Error()))
	}
	first := len(r.Failures)
	for i := range suites {
		r.addSuite(&suites[i], "")
	}
	if bytes.Contains(opening(text), []byte("maven-surefire-plugin/xsd")) {
		for _, failure := range r.Failures[first:] {
			failure.Test.Runner = "maven"
		}
	}
	return nil
}

func (r *Report) addSuite(suite *junit.Suite, file string) {
	file = cmp.Or(suite.Properties["file"], file)
	lastAttempt := map[[2]string]int{}
	for i, test := range suite.Tests {
		if test.Status != junit.StatusSkipped {
			lastAttempt[[2]string{test.Classname, test.Name}] = i
		}
	}
	for i, test := range suite.Tests {
		c := testCase{Test: test, suite: suite, file: cmp.Or(test.Properties["file"], file)}
		if !errors.As(test.Error, &c.verdict) || r.addLint(&c) || !r.hasRoom() {
			continue
		}
		failure := c.failure()
		// pytest reports an error in a failed test's teardown as a second case.
		last := lastAttempt[[2]string{test.Classname, test.Name}]
		if last > i && suite.Tests[last].Status != junit.StatusError && namesAreUnique(failure.Test) {
			continue
		}
		r.Failures = append(r.Failures, failure)
	}
	for i := range suite.Suites {
		r.addSuite(&suite.Suites[i], file)
	}
}

// namesAreUnique reports whether a second case of this name can only be a rerun. JavaScript and Ruby
// allow two tests of one name, and JUnit 5 numbers the cases of each method from "[1]".
func namesAreUnique(test *ci.Test) bool {
	return slices.Contains([]string{"pytest", "go test", "junit"}, test.Runner) && !strings.HasPrefix(test.Name, "[")
}

// runners names the framework by the language of its stack, where one framework is the usual one.
var runners = map[string]string{
	".py": "pytest", ".go": "go test", ".rs": "cargo test", ".php": "phpunit", ".cs": "dotnet test",
	".java": "junit", ".kt": "junit", ".scala": "junit", ".groovy": "junit",
}

func (c *testCase) failure() toolout.Report {
	body := strings.ReplaceAll(c.verdict.Body, "\r\n", "\n")
	class := toolout.Clip(c.Classname, maxPath)
	r := toolout.Report{
		Severity: ci.Error,
		Frames:   toolout.Trace(cmp.Or(strings.TrimSpace(body), c.verdict.Message), class),
		TestFile: toolout.Clip(c.file, maxPath),
		Test:     &ci.Test{Name: tidy(c.Name), Suite: tidy(class)},
		Message:  c.message(body),
	}
	if len(r.Frames) > 0 {
		r.Test.Runner = runners[path.Ext(r.Frames[0].Path)]
	}
	line, _ := strconv.Atoi(c.Properties["line"])
	switch {
	case r.Test.Runner == "pytest" || c.suite.Name == "pytest":
		addressPytest(&r)
		// pytest counts this line from 0.
		if c.Properties["line"] != "" {
			line++
		}
	case strings.Contains(body, "❯ "):
		r.Test.Runner, r.TestFile = "vitest", class
	case strings.Contains(body, "jest-circus"):
		r.Test.Runner, r.Test.Suite = "jest", ""
	case strings.Contains(body, "ERR_TEST_FAILURE"):
		r.Test.Runner, r.Test.Suite = "node:test", ""
	case c.file != "" && path.Ext(c.file) == ".rb":
		r.Test.Suite = ""
	}
	if line > 0 && r.TestFile != "" {
		r.Frames = append(r.Frames, toolout.Place{Path: r.TestFile, Span: ci.Span{Line: line}, Label: "the test"})
	}
	r.Tool = r.Test.Runner
	for text := range strings.Lines(tidy(body)) {
		if text = strings.TrimRight(text, " \t\n"); text != "" && len(r.Excerpt) < toolout.MaxExcerptLines {
			r.Excerpt = append(r.Excerpt, toolout.Clip(text, toolout.MaxQuotedBytes))
		}
	}
	return r
}

// addressPytest undoes pytest's joining of "tests/test_cart.py::TestTotal" into "tests.test_cart.TestTotal".
func addressPytest(r *toolout.Report) {
	parts := strings.Split(r.Test.Suite, ".")
	if r.Test.Suite == "" {
		// A module that could not be collected stands in place of a test.
		parts, r.Test.Name = strings.Split(r.Test.Name, "."), ""
	}
	end := len(parts)
	for end > 1 && parts[end-1] != "" && parts[end-1][0] >= 'A' && parts[end-1][0] <= 'Z' {
		end--
	}
	r.TestFile = cmp.Or(r.TestFile, strings.Join(parts[:end], "/")+".py")
	r.Test = &ci.Test{Runner: "pytest", Name: strings.Join(append(parts[end:], r.Test.Name), "::"), Suite: r.TestFile}
}

var (
	// emptyMessage is what runners write when the reason is in the text alone.
	emptyMessage = regexp.MustCompile(`^(?i:|failed|failure|test fail(?:ed|ure)|collection failure)$`)
	framingLine  = regexp.MustCompile(`^(?:=== [A-Z]+ |--- FAIL: |unknown file$|\S+\.\w+:\d+$|[\w\\]+::\w+$)`)
	goLogPlace   = regexp.MustCompile(`^\w+\.go:\d+: *`)
	stackLine    = regexp.MustCompile(`^(?:at |❯ |# )\S`)
)

func (c *testCase) message(body string) string {
	text := c.verdict.Message
	// Surefire leaves the exception's class out of the message.
	if typed := c.verdict.Type + ": " + text; strings.Contains(c.verdict.Type, ".") && strings.HasPrefix(body, typed) {
		text = typed
	}
	if emptyMessage.MatchString(text) {
		text = body
		if _, cause, found := strings.Cut(body, "\nE   "); found {
			text = strings.ReplaceAll(cause, "\nE   ", "\n")
		}
	}
	var lines []string
	for line := range strings.Lines(tidy(text)) {
		line = goLogPlace.ReplaceAllString(strings.TrimSpace(line), "")
		if len(lines) == toolout.MaxMessageLines || len(lines) > 0 && stackLine.MatchString(line) {
			break
		}
		if line != "" && !framingLine.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return toolout.Clip(cmp.Or(strings.Join(lines, "\n"), tidy(c.verdict.Type), "failed"), toolout.MaxMessageBytes)
}
