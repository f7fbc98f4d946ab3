package toolout

import (
	"cmp"
	"slices"
	"strings"
)

// maxGoEntries bounds what is kept of one test's t.Log and t.Error lines.
const maxGoEntries = 8

// go test prints t.Log and t.Error alike, so only the words can tell which line failed the test.
var (
	goAssertionWords = []string{"got", "want", "expect", "mismatch", "assert", "should", "!=", "differ", "not equal", "actual", "missing call"}
	goTroubleWords   = []string{"error", "fail", "err:", "unable", "cannot", "can't", "could not", "couldn't", "did not", "didn't", "timed out", "timeout", "invalid", "incorrect", "wrong"}
)

// goEntry is one call of t.Log or t.Error.
type goEntry struct {
	Report
	indent int
	// field is the part of testify's table that is being read.
	field string
	// weight is how much it reads like the failure.
	weight int
}

// The weights. A line in a test's file outweighs one in a logger that writes through t.Log.
const (
	goInTestFile = 3
	goCertain    = 10
)

func newGoEntry(place Place, text string, l *Line) *goEntry {
	e := &goEntry{indent: l.Indent}
	e.frame(place)
	e.say(text)
	e.quote(l)
	e.weigh(text)
	return e
}

func (e *goEntry) weigh(text string) {
	text = strings.ToLower(text[:min(len(text), MaxQuotedBytes)])
	has := func(word string) bool { return strings.Contains(text, word) }
	weight := 0
	if slices.ContainsFunc(goAssertionWords, has) {
		weight = 2
	} else if slices.ContainsFunc(goTroubleWords, has) {
		weight = 1
	}
	if strings.HasSuffix(e.Frames[0].Path, "_test.go") {
		weight += goInTestFile
	}
	e.weight = max(e.weight, weight)
}

// add reports whether a line continues the entry.
func (e *goEntry) add(l *Line) bool {
	if l.Indent <= e.indent || startsWith(l.Text, "--- FAIL: ", "--- PASS: ", "--- SKIP: ") {
		return false
	}
	text := l.Text
	if field, value, ok := strings.Cut(text, ":"); ok && slices.Contains([]string{"Error Trace", "Error", "Test", "Messages"}, field) {
		if field == "Error Trace" || e.field != "" {
			e.field, e.weight, text = field, goCertain, strings.TrimSpace(value)
		}
	}
	switch e.field {
	case "Error Trace":
		if place, ok := wholePlace(text); ok && (place.Line != e.Frames[0].Line || baseName(place.Path) != baseName(e.Frames[0].Path)) {
			e.frame(place)
		}
	case "Test":
	default:
		if len(e.Excerpt) < MaxExcerptLines {
			e.weigh(text)
		}
		e.say(text)
		e.quote(l)
	}
	return true
}

// goTest is what one test has printed.
type goTest struct {
	name    string
	entries []*goEntry
	crash   *Report
	raced   bool
	// logLine is that of the verdict, once the test has failed.
	logLine int
}

func (t *goTest) add(e *goEntry) {
	if strings.HasPrefix(e.Message, "race detected during") {
		t.raced = true
		return
	}
	if len(t.entries) == maxGoEntries {
		lightest := slices.MinFunc(t.entries[1:], func(a, b *goEntry) int { return cmp.Compare(a.weight, b.weight) })
		t.entries = slices.DeleteFunc(t.entries, func(other *goEntry) bool { return other == lightest })
	}
	t.entries = append(t.entries, e)
}

// failure is the first entry that reads like an assertion, or else the last of the weightiest: t.Fatal ends a test.
func (t *goTest) failure() (best *goEntry) {
	for _, e := range t.entries {
		if best == nil || e.weight > best.weight || e.weight == best.weight && e.weight < goInTestFile+2 {
			best = e
		}
	}
	return best
}

// report is false for a test that failed only because its subtests did.
func (t *goTest) report(hasFailedChild bool) (Report, bool) {
	r, best := Report{LogLine: t.logLine}, t.failure()
	switch {
	case best != nil && best.weight == goCertain:
		r = best.Report
	case t.crash != nil:
		r, best = *t.crash, nil
	case hasFailedChild && (best == nil || best.weight < goInTestFile+2):
		return r, false
	case best != nil:
		r = best.Report
	}
	for _, e := range t.entries {
		if place := e.Frames[0]; e != best {
			place.Label = e.Message
			r.note(place)
		}
	}
	return r, true
}
