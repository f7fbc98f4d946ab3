package findings

import (
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
	"github.com/ci-lsp/ci-lsp/internal/rules"
)

// A claim is what a finding says, without what differs between two reports of one fault.
type claim struct {
	rule, message, test string
	// fixer is the tool of a finding that has a fix: two formatters make two changes to one line.
	fixer string
	// ownWords is set for a finding that is the same as another only if the messages are.
	ownWords bool
}

var (
	// The line that a message refers to moves with the code.
	lineNumber = lazyregexp.New(`\bline \d+`)
	duration   = lazyregexp.New(`\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b`)
	// Each source joins the parts of a test's name in its own way.
	testSeparators = strings.NewReplacer("::", " ", "›", " ", ">", " ", ".", " ", "/", " ", "#", " ", "()", "")
)

func claimOf(f *ci.Finding) claim {
	c := claim{rule: rules.Canonical(f.Rule), message: words(f.Message), ownWords: f.OnWorkflow || f.Unplaced}
	if f.OnWorkflow {
		c.message = duration.ReplaceAllString(c.message, "")
	}
	if f.Fix != nil {
		c.fixer = f.Tool
	}
	// A file that failed to load has no test's name.
	if f.Test != nil && f.Test.Name != "" {
		// Parameters are compared as they are: "1.2" and "1/2" are two tests.
		name, parameters, _ := strings.Cut(f.Test.Name, "[")
		c.test = strings.Join(strings.Fields(testSeparators.Replace(name)), " ") + "[" + parameters
	}
	return c
}

func words(message string) string {
	message = strings.TrimRight(strings.Join(strings.Fields(withoutNumberedLinks(message)), " "), ".…")
	if strings.Contains(message, "line ") {
		return lineNumber.ReplaceAllString(message, "line")
	}
	return message
}

// A report is one source's account of a finding.
type report struct {
	*ci.Finding
	claim
	anchor anchor
	// order is its place in the input.
	order int
}

// alike reports whether two reports on one line can be of one fault. Sources word a fault differently
// and lose different parts of it, but one source says one fault in one way.
func alike(a, b *report) bool {
	oneSource := a.Origin == b.Origin
	switch {
	case a.test != "" && b.test != "":
		return a.test == b.test || !oneSource && (strings.HasSuffix(a.test, " "+b.test) || strings.HasSuffix(b.test, " "+a.test))
	case a.fixer != "" && b.fixer != "" && a.fixer != b.fixer:
		return false
	case a.ownWords || b.ownWords:
		return a.ownWords == b.ownWords && a.message == b.message
	}
	otherColumn := a.Column != 0 && b.Column != 0 && a.Column != b.Column
	if !rulesAgree(a, b) || otherColumn && oneSource && a.Text == b.Text && a.Unit == b.Unit {
		return false
	}
	if a.message == b.message {
		return true
	}
	if oneSource && a.Tool == b.Tool {
		return false
	}
	return overlap(a.message, b.message) || !oneSource && !otherColumn && (a.rule != "" && a.rule == b.rule || namesTest(a, b) || namesTest(b, a))
}

// rulesAgree allows for a tool that runs another: golangci-lint's rule is "staticcheck", with "SA4006" in the message.
func rulesAgree(a, b *report) bool {
	return a.rule == "" || b.rule == "" || a.rule == b.rule ||
		a.Tool != b.Tool && (a.message == b.message || strings.Contains(a.message, b.Rule) || strings.Contains(b.message, a.Rule))
}

// namesTest reports whether a reporter that we do not know has put the test's name in its annotation.
func namesTest(test, other *report) bool {
	return test.Test != nil && test.Test.Name != "" && containsWords(other.message, test.Test.Name)
}

// minOverlap keeps a message of a word or two from being found in an unrelated one.
const minOverlap = 8

func overlap(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	return len(b) >= minOverlap && containsWords(strings.ToLower(a), strings.ToLower(b))
}

// containsWords does not find "unused variable a" in "unused variable ab".
func containsWords(text, part string) bool {
	_, after, found := strings.Cut(text, part)
	return found && (after == "" || !isWordByte(after[0]) || !isWordByte(part[len(part)-1]))
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// Shared reports, for each of ours, whether theirs holds the same finding on the same code.
// A finding on a line is shared only if both tested texts are at hand, and a failure that gives no cause never is.
func Shared(ours, theirs []ci.Finding, texts map[string][]byte) []bool {
	anchors := newAnchors(texts)
	mine := reportsOf(ours, anchors)
	wanted := map[string]bool{}
	for _, r := range mine {
		wanted[r.Path] = true
	}
	exact, onLine := map[exactKey]bool{}, map[anchor][]*report{}
	for i := range theirs {
		if f := &theirs[i]; wanted[f.Path] {
			r := &report{Finding: f, claim: claimOf(f), anchor: anchors.of(f.Location)}
			exact[r.key()] = true
			if len(onLine[r.anchor]) < maxRivals {
				onLine[r.anchor] = append(onLine[r.anchor], r)
			}
		}
	}
	shared := make([]bool, len(ours))
	for i, r := range mine {
		if r.Line != 0 && !r.Unplaced && !anchors.has(r.Text) || saysOnlyThatItFailed(r.Finding) {
			continue
		}
		shared[i] = exact[r.key()]
		for _, other := range onLine[r.anchor] {
			shared[i] = shared[i] || alike(r, other)
		}
	}
	return shared
}
