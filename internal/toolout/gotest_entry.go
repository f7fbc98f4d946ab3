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

// maxGoEntryLines bounds the later lines of one entry.
const maxGoEntryLines = 2 * MaxExcerptLines

// goEntry is one call of t.Log or t.Error. Most are of tests that pass, so it is cheap until report is asked for.
type goEntry struct {
	place Place
	text  string
	// lines has the entry's first line and those under it. first is its room while there is only one.
	lines  []goLine
	first  [1]goLine
	indent int
	// weight is how much it reads like the failure.
	weight int
}

type goLine struct {
	number int
	raw    string
}

// The weights. A line in a test's file outweighs one in a logger that writes through t.Log.
const (
	goTrouble    = 1
	goAssertion  = 2
	goInTestFile = 3
	goCertain    = 10
)

func newGoEntry(place Place, text string, l *Line) *goEntry {
	e := &goEntry{place: place, text: text, indent: l.Indent, weight: -1}
	if len(l.Raw) > MaxMessageBytes {
		e.place, e.text = place.clipped(), Clip(text, MaxMessageBytes)
	}
	e.lines = e.first[:0]
	e.keep(l)
	return e
}

func (e *goEntry) keep(l *Line) {
	raw := l.Raw
	if len(raw) > MaxMessageBytes {
		raw = Clip(raw, MaxMessageBytes)
	}
	e.lines = append(e.lines, goLine{l.Number, raw})
}

// add reports whether a line continues the entry.
func (e *goEntry) add(l *Line) bool {
	if l.Indent <= e.indent || startsWith(l.Text, "--- FAIL: ", "--- PASS: ", "--- SKIP: ") {
		return false
	}
	if len(e.lines) <= maxGoEntryLines {
		e.keep(l)
	}
	return true
}

func (e *goEntry) weighed() int {
	if e.weight >= 0 {
		return e.weight
	}
	text := e.text
	for _, l := range e.lines[1:min(len(e.lines), 4)] {
		text += l.raw
	}
	text = strings.ToLower(text[:min(len(text), MaxQuotedBytes)])
	has := func(word string) bool { return strings.Contains(text, word) }
	switch e.weight = 0; {
	case has("error trace:"):
		e.weight = goCertain
		return e.weight
	case slices.ContainsFunc(goAssertionWords, has):
		e.weight = goAssertion
	case slices.ContainsFunc(goTroubleWords, has):
		e.weight = goTrouble
	}
	if strings.HasSuffix(e.place.Path, "_test.go") {
		e.weight += goInTestFile
	}
	return e.weight
}

// report reads the entry's lines, which may be testify's table.
func (e *goEntry) report() (r Report) {
	r.frame(e.place)
	field := ""
	for i, kept := range e.lines {
		l := &Line{Number: kept.number, Raw: kept.raw, Text: strings.TrimSpace(kept.raw)}
		text := l.Text
		name, value, _ := strings.Cut(text, ":")
		if i == 0 {
			text = e.text
		} else if name == "Error Trace" || field != "" && slices.Contains([]string{"Error", "Test", "Messages"}, name) {
			field, text = name, strings.TrimSpace(value)
		}
		switch field {
		case "Error Trace":
			if place, ok := wholePlace(text); ok && (place.Line != e.place.Line || baseName(place.Path) != baseName(e.place.Path)) {
				r.frame(place)
			}
		case "Test":
		default:
			r.say(text)
			r.quote(l)
		}
	}
	return r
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
	if strings.HasPrefix(e.text, "race detected during") {
		t.raced = true
		return
	}
	if len(t.entries) == maxGoEntries {
		lightest := slices.MinFunc(t.entries[1:], func(a, b *goEntry) int { return cmp.Compare(a.weighed(), b.weighed()) })
		t.entries = slices.DeleteFunc(t.entries, func(other *goEntry) bool { return other == lightest })
	}
	t.entries = append(t.entries, e)
}

// failure is the first entry that reads like an assertion, or else the last of the weightiest: t.Fatal ends a test.
func (t *goTest) failure() (best *goEntry) {
	for _, e := range t.entries {
		if e.weighed(); best == nil || e.weight > best.weight || e.weight == best.weight && e.weight < goInTestFile+goAssertion {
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
		r = best.report()
	case t.crash != nil:
		r, best = *t.crash, nil
	case hasFailedChild && (best == nil || best.weight < goInTestFile+goAssertion):
		return r, false
	case best != nil:
		r = best.report()
	}
	for _, e := range t.entries {
		if place := e.place; e != best {
			place.Label = e.text
			r.note(place)
		}
	}
	return r, true
}
