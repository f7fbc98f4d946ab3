package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

const (
	// MaxDetailed is how many findings the text format shows in full. The rest are counted by rule and file.
	MaxDetailed = 100
	// maxLesser is the most of one lesser kind that are shown in full below more important ones.
	// More would scroll those out of sight.
	maxLesser = 25

	maxMessageWidth = 400
	maxMessageLines = 12
	maxStepLines    = 6
	maxNamed        = 5
)

// kind is a stretch of the order of importance, within which findings are grouped by file.
type kind struct {
	inherited bool
	severity  ci.Severity
}

func kindOf(f view.Finding) kind { return kind{f.History == ci.HistoryInherited, f.Severity} }

// groups splits findings by a key, in the order in which the keys first appear.
func groups[K comparable](findings []view.Finding, key func(view.Finding) K) [][]view.Finding {
	var all [][]view.Finding
	index := map[K]int{}
	for _, f := range findings {
		k := key(f)
		if _, known := index[k]; !known {
			index[k], all = len(all), append(all, nil)
		}
		all[index[k]] = append(all[index[k]], f)
	}
	return all
}

func (p *printer) findings(findings []view.Finding) {
	shown := slices.DeleteFunc(slices.Clone(findings), func(f view.Finding) bool { return !f.At.Shown() })
	room, heading := MaxDetailed, ""
	for i, alike := range groups(shown, kindOf) {
		detailed := min(len(alike), room)
		if i > 0 && len(alike) > min(maxLesser, room) {
			detailed = 0
		}
		room -= detailed
		for _, inFile := range groups(alike[:detailed], func(f view.Finding) string { return f.At.Path }) {
			if path := inFile[0].At.Path; path != heading {
				heading = path
				p.line("%s", p.paint(bold, p.path(path)))
			}
			for _, f := range inFile {
				p.finding(f)
			}
		}
		if rest := alike[detailed:]; len(rest) > 0 {
			heading = ""
			p.digest(rest, detailed > 0)
		}
	}
}

// digest stands in for findings of one kind that are too many to read.
func (p *printer) digest(findings []view.Finding, more bool) {
	noun := string(findings[0].Severity)
	if kindOf(findings[0]).inherited {
		noun = "inherited " + noun
	}
	if more {
		noun = "more " + noun
	}
	p.line("%s %s", p.paint(bold, count(len(findings), noun)), p.paint(faint, "(--format quickfix lists them all)"))
	p.fact("  ", "rules", commonest(findings, ruleLabel))
	p.fact("  ", "files", commonest(findings, func(f view.Finding) string { return p.path(f.At.Path) }))
	p.line("")
}

func commonest(findings []view.Finding, key func(view.Finding) string) string {
	tally := map[string]int{}
	for _, f := range findings {
		tally[key(f)]++
	}
	delete(tally, "")
	names := slices.SortedFunc(maps.Keys(tally), func(a, b string) int { return cmp.Or(tally[b]-tally[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, tally[name])
	}
	return some(names)
}

func some(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

func severityStyle(f view.Finding) style {
	switch {
	case f.At.Placement == ci.Edited:
	case f.Severity == ci.Error:
		return red
	case f.Severity == ci.Warning:
		return yellow
	}
	return blue
}

func (p *printer) severity(f view.Finding) string {
	return p.paint(severityStyle(f), string(f.Severity)+":")
}

func (p *printer) qualifiers(f view.Finding) (text string) {
	if label := ruleLabel(f); label != "" {
		text += " " + p.paint(faint, "["+label+"]")
	}
	if tags := tagsOf(f); tags != "" {
		text += " " + p.paint(blue, "("+tags+")")
	}
	return text
}

func (p *printer) finding(f view.Finding) {
	message := someLines(f.Message, maxMessageLines)
	p.line("  %s %s%s", p.severity(f), headline(f, message[0]), p.qualifiers(f))
	for _, line := range message[1:] {
		p.line("    %s", line)
	}
	position := p.position(f)
	number := strconv.Itoa(position.Line)
	margin := strings.Repeat(" ", max(len(number), 3)+3)
	place := p.path(f.At.Path) + ":" + number
	if position.Column > 0 {
		place += ":" + strconv.Itoa(position.Column)
	}
	p.line("%s%s", margin, p.paint(faint, "╭ "+place))
	if f.Line > 0 && !p.beyondFile(f) {
		text, lead, width := excerpt(f.At)
		p.line("%s %s", p.paint(faint, fmt.Sprintf("  %3s │", number)), text)
		p.line("%s%s %*s%s", margin, p.paint(faint, "│"), lead, "", p.paint(severityStyle(f), strings.Repeat("^", width)))
	}
	p.facts(f, margin)
	p.line("")
}

func (p *printer) facts(f view.Finding, margin string) {
	for _, note := range f.Notes[:min(len(f.Notes), maxNamed)] {
		message, _, _ := strings.Cut(note.Message, "\n")
		p.fact(margin, "see", fmt.Sprintf("%s:%d  %s", p.path(note.At.Path), note.At.Line, clip(safetext.Line(message), maxSourceWidth)))
	}
	p.fact(margin, "jobs", some(jobNames(f, p.jobs)))
	if link := ruleURL(f); p.news(link) {
		p.fact(margin, "rule", link)
	}
	if step := f.Repro.Step; step != "" && p.news(f.Repro.Dir+"\x00"+step) {
		p.fact(margin, "step", someLines(step, maxStepLines)...)
		if f.Repro.Dir != "." {
			p.fact(margin, "in", safetext.Line(f.Repro.Dir))
		}
	}
	// A command is for copying, so it is never cut short or respaced.
	p.fact(margin, "run", strings.Split(safetext.Plain(f.Repro.Test), "\n")...)
	if f.Fixable() && !p.Scan {
		p.fact(margin, "fix", "ci-lsp fix")
	}
}

// news reports whether text is yet to be shown.
func (p *printer) news(text string) bool {
	said := p.said[text]
	p.said[text] = true
	return !said
}

func (p *printer) fact(margin, label string, lines ...string) {
	if lines[0] == "" {
		return
	}
	for _, line := range lines {
		p.line("%s%s %s", margin, p.paint(faint, fmt.Sprintf("%-5s", label)), line)
		label = ""
	}
}

// someLines gives the first lines of a text from CI, at least one, and says how many more there are.
func someLines(text string, limit int) []string {
	lines := strings.Split(strings.TrimSpace(safetext.Plain(text)), "\n")
	if len(lines) > limit {
		lines = append(lines[:limit-1], fmt.Sprintf("… and %d more lines", len(lines)-limit+1))
	}
	for i, line := range lines {
		lines[i] = clip(line, maxMessageWidth)
	}
	return lines
}
