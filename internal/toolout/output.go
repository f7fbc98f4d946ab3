package toolout

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	// lookBehind is how many earlier lines a parser can ask for.
	lookBehind = 8
	// maxBehindBytes is how much of each is kept.
	maxBehindBytes = 2048
)

// output is what one program of a step prints, and a parser's view of its surroundings.
// Programs whose lines a runner interleaves under prefixes each have their own.
type output struct {
	// dir is the folder that the program works in, where the output has shown it, and project its
	// npm package or crate. A parser may set them. make's "Entering directory" is already followed.
	dir, project string
	// named is set where a prefix on each line gives one of them.
	named bool
	// hook is the id of the pre-commit hook under way.
	hook string
	// rewritten is set once a hook has changed files.
	rewritten bool

	scanner *Scanner
	name    string
	parsers []parser
	// open lists the formats with a block under way, the newest first.
	open   []int
	recent [lookBehind]pastLine
	count  int
	flood  flood
}

type pastLine struct {
	number int
	text   []byte
}

func (s *Scanner) newOutput(name string) *output {
	return &output{scanner: s, name: name, parsers: make([]parser, len(s.formats))}
}

// script is what the step runs.
func (o *output) script() string { return o.scanner.script }

// ran reports whether the hook under way, or else the step's script, names a program.
func (o *output) ran(program string) bool {
	return strings.Contains(cmp.Or(o.hook, o.scanner.script), program)
}

// before returns the line that came n lines before the present one, or an empty line if n is out of reach.
func (o *output) before(n int) *Line {
	if n < 1 || n > min(o.count, lookBehind) {
		return &Line{}
	}
	past := o.recent[(o.count-n)%lookBehind]
	l := newLine(past.number, past.text, len(past.text) == maxBehindBytes)
	return &l
}

// emit records a report, by default an error. The parser may go on adding to the one returned.
func (o *output) emit(r Report) *Report {
	r.Place, r.Step = r.clipped(), o.scanner.step
	r.Severity, r.AfterRewrite = cmp.Or(r.Severity, ci.Error), o.rewritten
	r.Message, r.Rule = Clip(r.Message, MaxMessageBytes), Clip(r.Rule, MaxQuotedBytes)
	r.Dir, r.Project = Clip(cmp.Or(r.Dir, o.dir), maxPathBytes), Clip(cmp.Or(r.Project, o.project), maxPathBytes)
	r.LogLine = cmp.Or(r.LogLine, o.scanner.current.Number)
	if r.Test != nil {
		r.Test.Name, r.Test.Suite = Clip(r.Test.Name, MaxMessageBytes), Clip(r.Test.Suite, maxPathBytes)
	}
	o.noteOutcome(&r, o.scanner.keep(&r))
	return &r
}

// postpone adds to the reports that a parser holds until its step ends, within the log's limit.
func (o *output) postpone(held []*Report, r *Report) []*Report {
	if len(held) == MaxReports {
		o.scanner.overflowed = true
		return held
	}
	return append(held, r)
}

// emitLine is emit for a report that one line holds.
func (o *output) emitLine(l *Line, r Report) *Report {
	r.quote(l)
	return o.emit(r)
}

func newLine(number int, text []byte, cut bool) Line {
	l := Line{Number: number, Raw: string(text), Cut: cut}
	end := len(text)
	for l.Indent < end && (text[l.Indent] == ' ' || text[l.Indent] == '\t') {
		l.Indent++
	}
	for end > l.Indent && (text[end-1] == ' ' || text[end-1] == '\t') {
		end--
	}
	l.Text = l.Raw[l.Indent:end]
	l.opening, l.rest, _ = parsePlace(l.Text)
	return l
}

func (o *output) add(number int, text []byte, cut bool) {
	s := o.scanner
	trimmed := bytes.TrimSpace(text)
	if end := pathEnd(trimmed); !o.isSurplus(trimmed, end) {
		if started := s.filter.match(trimmed); len(o.open) > 0 || started != (formatSet{}) || end > 0 {
			if !o.offer(number, text, cut, started) && s.current.opening.Path == "" && started.has(labelled) {
				if rest := cutLabel(trimmed); rest != nil {
					o.offer(number, rest, cut, s.filter.match(rest))
				}
			}
		}
	}
	past := &o.recent[o.count%lookBehind]
	past.number, past.text = number, append(past.text[:0], text[:min(len(text), maxBehindBytes)]...)
	o.count++
}

// offer shows a line to the open blocks, then to the formats that it starts, until one takes it.
func (o *output) offer(number int, text []byte, cut bool, started formatSet) (taken bool) {
	l := &o.scanner.current
	if *l = newLine(number, text, cut); l.opening.Path != "" {
		started.union(o.scanner.filter.atPlace)
	}
	started.remove(labelled)
	for at := 0; at < len(o.open); {
		i := o.open[at]
		started.remove(i)
		answer := o.ask(i, l)
		if answer&watch == 0 {
			o.open = slices.Delete(o.open, at, at+1)
		} else {
			at++
		}
		if answer&took != 0 {
			return true
		}
	}
	for word, set := range started {
		for ; set != 0; set &= set - 1 {
			i := word*64 + bits.TrailingZeros64(set)
			answer := o.ask(i, l)
			if answer&watch != 0 {
				o.open = slices.Insert(o.open, 0, i)
			}
			if answer&took != 0 {
				return true
			}
		}
	}
	return false
}

func (o *output) ask(i int, l *Line) verdict {
	defer o.contain(i)
	if o.parsers[i] == nil {
		o.parsers[i] = o.scanner.formats[i].newParser()
	}
	return o.parsers[i].line(o, l)
}

func (o *output) end() {
	for i, p := range o.parsers {
		if p != nil {
			o.endParser(i)
		}
	}
}

func (o *output) endParser(i int) {
	defer o.contain(i)
	o.parsers[i].end(o)
	o.parsers[i] = nil
}

// contain makes a parser's panic cost only the block that it was reading.
func (o *output) contain(i int) {
	if recover() != nil {
		o.parsers[i] = nil
		o.scanner.blame(&o.scanner.formats[i])
	}
}
