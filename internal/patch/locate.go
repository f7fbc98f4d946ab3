package patch

import (
	"cmp"
	"slices"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// reach is the lines [first, end) that a change could as well be said of. Deleting one of three blank
// lines is the same change whichever is named, and leaves two that look untouched.
func (c change) reach(d document) (first, end int) {
	block := c.lines
	if len(block) == 0 {
		block = d.lines[c.start:c.end]
	} else if c.start < c.end {
		return c.start, c.end
	}
	first, end = c.start, c.end
	for len(block) > 0 && first > 0 && d.lines[first-1] == block[len(block)-1-(c.start-first)%len(block)] {
		first--
	}
	for len(block) > 0 && end < len(d.lines) && d.lines[end] == block[(end-c.end)%len(block)] {
		end++
	}
	return first, end
}

// follow gives a tested line's present index, if it has one, and whether it is the same to the byte.
// The places before the first line and after the last follow too.
func (m *mover) follow(line int) (index int, found, same bool) {
	switch {
	case line < 0:
		return -1, true, true
	case line >= len(m.tested.lines):
		return len(m.present.lines), true, true
	}
	number, placement := m.mapping.Line(line + 1)
	if placement == ci.Gone || number > len(m.present.lines) {
		return 0, false, false
	}
	return number - 1, true, m.present.lines[number-1] == m.tested.lines[line]
}

// locate gives the present line at which a change starts.
func (m *mover) locate(c change) (int, error) {
	first, end := c.reach(m.tested)
	faulty, fixed := m.tested.lines[first:end], m.tested.changed(first, end, c)
	above, hasAbove, sameAbove := m.follow(first - 1)
	below, hasBelow, sameBelow := m.follow(end)
	framed := hasAbove && hasBelow && above < below
	endingDone := c.final == keepEnding || m.present.unended == (c.final == dropEnding) || below < len(m.present.lines)
	var start int
	switch {
	case framed && endingDone && slices.Equal(m.present.lines[above+1:below], fixed):
		return 0, ErrApplied
	case framed && slices.Equal(m.present.lines[above+1:below], faulty) && (len(faulty) > 0 || sameAbove || sameBelow):
		start = above + 1
	case len(faulty) > 0:
		// The user has added or removed lines next to the change. Its own must still stand together, in their place.
		start, _, _ = m.follow(first)
		strayed := hasAbove && start <= above && (framed || !hasBelow) || hasBelow && start >= below && (framed || !hasAbove)
		if strayed || !m.intact(first, end, start) {
			return 0, cmp.Or(m.traces(first, end, fixed), ErrChanged)
		}
	case framed && first == 0 && sameBelow:
		start = below
	case framed && end == len(m.tested.lines) && sameAbove:
		start = above + 1
	default:
		return 0, cmp.Or(m.traces(first, end, fixed), ErrChanged)
	}
	if err := m.traces(first, end, fixed); err != nil && !m.intact(first-blockContext, end+blockContext, start-blockContext) {
		return 0, err
	}
	return start + c.start - first, nil
}

// intact reports whether the tested lines [first, end) stand unchanged from a present line on.
// Where they reach past an edge of the file, nothing may have been added there.
func (m *mover) intact(first, end, start int) bool {
	for line := max(first, -1); line < min(end, len(m.tested.lines)+1); line++ {
		if index, _, same := m.follow(line); !same || index != start+line-first {
			return false
		}
	}
	return true
}

// traces looks for signs that the lines [first, end) were fixed already, between the nearest landmarks.
// Among repeated lines, tracking alone could take a line's twin for it and change that one too.
func (m *mover) traces(first, end int, fixed []string) error {
	faulty := m.tested.lines[first:end]
	above, presentAbove := m.landmark(first-1, -1)
	below, presentBelow := m.landmark(end, +1)
	if presentAbove >= presentBelow {
		return nil
	}
	was, is := document{lines: m.tested.lines[above+1 : below]}, document{lines: m.present.lines[presentAbove+1 : presentBelow]}
	grew := func(lines []string) bool { return len(fixed) > 0 && is.occurrences(lines) > was.occurrences(lines) }
	before, after := m.tested.lines[max(first-1, 0):first], m.tested.lines[end:min(end+1, len(m.tested.lines))]
	switch {
	case grew(fixed) || grew(slices.Concat(before, fixed)) || grew(slices.Concat(fixed, after)):
		return ErrApplied
	case len(faulty) > 0 && is.occurrences(faulty) < was.occurrences(faulty):
		return ErrChanged
	}
	return nil
}

// landmark walks from a tested line to the first that is unchanged and stands once, or to the file's edge.
func (m *mover) landmark(line, step int) (tested, present int) {
	for ; ; line += step {
		index, _, same := m.follow(line)
		if same && (line < 0 || line >= len(m.tested.lines) || m.repeats[m.tested.lines[line]] == 1) {
			return line, index
		}
	}
}
