package track

import (
	"sort"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// milestoneGap is the columns between milestones. Without them, each of a minified line's many
// findings would walk it from its start.
const milestoneGap = 1024

const tabStop = 8

// milestone is the start of a character, as a byte offset and as a column.
type milestone struct{ offset, column int }

type lineInUnit struct {
	line int
	unit ci.ColumnUnit
}

// byteOffset is where the character that holds a column of a tested line starts.
func (m *Mapping) byteOffset(line, column int, unit ci.ColumnUnit) int {
	text, from := m.tested[line-1], milestone{0, 1}
	if column > milestoneGap {
		key := lineInUnit{line, unit}
		if m.milestones == nil {
			m.milestones = map[lineInUnit][]milestone{}
		}
		if m.milestones[key] == nil {
			for at := from; at.offset < len(text); at = at.walk(text, at.column+milestoneGap, unit) {
				m.milestones[key] = append(m.milestones[key], at)
			}
		}
		all := m.milestones[key]
		if passed := sort.Search(len(all), func(i int) bool { return all[i].column > column }); passed > 0 {
			from = all[passed-1]
		}
	}
	return from.walk(text, column, unit).offset
}

// walk goes on to the character that holds a column. A byte that is not UTF-8 is one character.
func (at milestone) walk(text string, column int, unit ci.ColumnUnit) milestone {
	for at.offset < len(text) {
		r, size := utf8.DecodeRuneInString(text[at.offset:])
		width := 1
		switch unit {
		case ci.Bytes:
			width = size
		case ci.UTF16:
			width = utf16.RuneLen(r)
		case ci.Cells:
			if r == '\t' {
				width = tabStop - (at.column-1)%tabStop
			}
		}
		if at.column+width > column {
			break
		}
		at = milestone{at.offset + size, at.column + width}
	}
	return at
}
