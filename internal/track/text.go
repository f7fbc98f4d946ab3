package track

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\xef\xbb\xbf"

// Lines splits a file as an editor shows it: no byte order mark, no line endings, UTF-16 decoded.
// A final line ending starts no further line, and an empty file has one empty line.
func Lines(text []byte) []string {
	if bytes.HasPrefix(text, []byte{0xff, 0xfe}) || bytes.HasPrefix(text, []byte{0xfe, 0xff}) {
		if decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(text); err == nil {
			text = decoded
		}
	}
	body := strings.TrimPrefix(string(text), byteOrderMark)
	ending := "\n"
	if !strings.Contains(body, ending) {
		ending = "\r"
	}
	lines := strings.Split(strings.TrimSuffix(body, ending), ending)
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\r")
	}
	return lines
}

// indentation is the length in bytes of a line's leading blanks.
func indentation(line string) int {
	n := 0
	for n < len(line) && (line[n] == ' ' || line[n] == '\t') {
		n++
	}
	return n
}

// content is what identifies a line: all of it but the indentation.
func content(line string) string { return line[indentation(line):] }

// A line is more than boilerplate with minSubstance letters and digits of its own, or at longLine bytes.
const (
	minSubstance = 6
	longLine     = 20
)

var boilerplate = map[string]bool{
	"return": true, "break": true, "continue": true, "pass": true, "raise": true, "throw": true, "default": true,
	"if": true, "else": true, "then": true, "do": true, "try": true, "except": true, "finally": true,
	"end": true, "endif": true, "fi": true, "done": true, "esac": true, "Override": true, "err": true, "Ok": true,
	"nil": true, "null": true, "nullptr": true, "NULL": true, "None": true, "undefined": true, "self": true, "this": true,
	"true": true, "false": true, "True": true, "False": true, "result": true,
}

// substantial reports whether lines say enough to be recognised in another place.
func substantial(lines ...string) bool {
	substance := 0
	for _, line := range lines {
		if len(content(line)) >= longLine {
			return true
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
			if !boilerplate[word] {
				substance += len(word)
			}
			if substance >= minSubstance {
				return true
			}
		}
	}
	return false
}
