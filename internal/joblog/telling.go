package joblog

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxTellingLines bounds Step.Telling.
	MaxTellingLines = 10
	maxQuoteBytes   = 400
	// remembered is how many of a step's last lines, and of its last alarming lines, are chosen from.
	remembered = 64
	// minTail is how many of the last lines are shown even beside alarming ones.
	minTail = 3
	// maxIntroduced is how many lines are shown under one such as "What went wrong:".
	maxIntroduced = 4
)

var (
	alarmingWords   = []string{"error", "fatal", "panic", "fail", "failed", "failure", "err"}
	alarmingPhrases = []string{"not found", "no such file", "permission denied", "timed out", "segmentation fault", "what went wrong", "error:", "exception:"}
	// reassuring lines have an alarming word and no alarm.
	reassuring = regexp.MustCompile(`(?i)\b(?:0|no) (?:errors?|fail\w*)\b|\b(?:errors?|fail\w*)[:=] ?0\b|^\W*(?:ok|pass|passed|warn|warning|=== RUN)\b|^[✓✔√]| (?:ok|PASSED)$`)
	// boilerplate is what tools add after any failure.
	boilerplate = regexp.MustCompile(`^(?:\[command\]|at \S|> Run with |> Get more help|\* Try:|npm (?:ERR!|error) A complete log|npm notice|info Visit |` +
		`Deprecated Gradle features|You can use '--warning-mode|For more on this, please|Configuration cache entry|gradle/actions: |\d+ actionable task|` +
		`\[ERROR\](?:$| (?:To see the full|Re-run Maven|For more information|\[Help|-> \[Help|After correcting)))|^\W*$`)
)

// teller keeps, in fixed memory, the lines from which a failed step's telling ones are chosen.
type teller struct{ tail, suspects ring }

type keptLine struct {
	number int
	text   []byte
	tagged bool
}

type ring struct {
	lines [remembered]keptLine
	count int
}

func (r *ring) add(number int, text []byte, tagged bool) {
	slot := &r.lines[r.count%remembered]
	*slot = keptLine{number, append(slot.text[:0], text[:min(len(text), maxQuoteBytes+1)]...), tagged}
	r.count++
}

func (r *ring) newestFirst() []keptLine {
	lines := slices.Clone(r.lines[:min(r.count, remembered)])
	slices.SortFunc(lines, func(a, b keptLine) int { return cmp.Compare(b.number, a.number) })
	return lines
}

func (t *teller) reset() { t.tail.count, t.suspects.count = 0, 0 }

func (t *teller) add(number int, text []byte, tagged bool) {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return
	}
	t.tail.add(number, text, tagged)
	if tagged || mayAlarm(text[:min(len(text), maxQuoteBytes)]) {
		t.suspects.add(number, text, tagged)
	}
}

// mayAlarm is the cheap test that lets a line far from the step's end be remembered.
func mayAlarm(text []byte) bool {
	// Looking for a rare byte of each word is several times faster than looking for the words.
	return anyAt(text, ':', func(i int) bool { return hasSuffix(text[:i], "rror") || hasSuffix(text[:i], "fatal") }) ||
		anyAt(text, 'F', func(i int) bool { return hasPrefix(text[i:], "FAIL") || hasPrefix(text[i:], "Failed") }) ||
		anyAt(text, 'E', func(i int) bool { return hasPrefix(text[i:], "ERR") })
}

// anyAt reports whether fits is true at any index of c.
func anyAt(text []byte, c byte, fits func(i int) bool) bool {
	for start := 0; ; {
		i := bytes.IndexByte(text[start:], c)
		if i < 0 {
			return false
		}
		if fits(start + i) {
			return true
		}
		start += i + 1
	}
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func isAlarming(text []byte) bool {
	lower := strings.ToLower(string(text))
	found := hasPrefix(text, "E  ") || bytes.Contains(text, []byte("ERR_")) ||
		slices.ContainsFunc(alarmingPhrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	// A word inside a path or a name, as in "src/error.rs", is not alarming.
	for word := range strings.FieldsFuncSeq(lower, func(r rune) bool { return (r < 'a' || r > 'z') && !strings.ContainsRune("/._-", r) }) {
		found = found || slices.Contains(alarmingWords, strings.TrimSuffix(word, "."))
	}
	return found && !reassuring.Match(text)
}

// lines chooses the last alarming lines, each with the lines that it introduces, and then the last lines of all.
func (t *teller) lines() []Quote {
	var chosen []Quote
	choose := func(l keptLine) {
		text := clip(l.text, maxQuoteBytes)
		if !boilerplate.MatchString(text) && !slices.ContainsFunc(chosen, func(q Quote) bool { return q.Text == text }) {
			chosen = append(chosen, Quote{l.number, text})
		}
	}
	tail := t.tail.newestFirst()
	for i, l := range slices.Concat(tail, t.suspects.newestFirst()) {
		if len(chosen) >= MaxTellingLines-minTail {
			break
		}
		if l.tagged || isAlarming(l.text) {
			choose(l)
			introduces := i < len(tail) && hasSuffix(l.text, ":")
			for n := 1; introduces && n <= min(i, maxIntroduced) && tail[i-n].number == l.number+n && len(chosen) < MaxTellingLines; n++ {
				choose(tail[i-n])
			}
		}
	}
	for i, l := range tail {
		if len(chosen) == MaxTellingLines || i >= minTail && len(chosen) >= 2*minTail {
			break
		}
		choose(l)
	}
	slices.SortFunc(chosen, func(a, b Quote) int { return cmp.Compare(a.LogLine, b.LogLine) })
	return chosen
}
