package patch

import (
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
	var between []string
	framed := hasAbove && hasBelow && above < below
	if framed {
		between = m.present.lines[above+1 : below]
	}
	endingDone := c.final == keepEnding || m.present.unended == (c.final == dropEnding) || below < len(m.present.lines)
	switch {
	case framed && endingDone && slices.Equal(between, fixed):
		return 0, ErrApplied
	case framed && slices.Equal(between, faulty) && (len(faulty) > 0 || sameAbove || sameBelow):
		return above + 1 + c.start - first, nil
	case len(fixed) > len(faulty) && (document{lines: between}).occurrences(fixed) > 0:
		return 0, ErrApplied
	case len(faulty) == 0 && framed && first == 0 && sameBelow:
		return below, nil
	case len(faulty) == 0 && framed && end == len(m.tested.lines) && sameAbove:
		return above + 1, nil
	case len(faulty) == 0:
		return 0, ErrChanged
	}
	// The user has added or removed lines next to the change. Its own must still stand together, in their place.
	start, _, _ := m.follow(first)
	for i := range faulty {
		if index, _, same := m.follow(first + i); !same || index != start+i {
			return 0, ErrChanged
		}
	}
	if hasAbove && start <= above && (framed || !hasBelow) || hasBelow && start >= below && (framed || !hasAbove) || len(fixed) > len(faulty) && !framed && m.surrounds(start, faulty, fixed) {
		return 0, ErrChanged
	}
	return start + c.start - first, nil
}

// surrounds reports whether the fixed lines stand around the faulty ones at start, as after an insertion.
func (m *mover) surrounds(start int, faulty, fixed []string) bool {
	near := m.present.lines[max(start+len(faulty)-len(fixed), 0):min(start+len(fixed), len(m.present.lines))]
	return document{lines: near}.occurrences(fixed) > 0
}
