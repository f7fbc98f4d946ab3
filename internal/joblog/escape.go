package joblog

import "bytes"

const escape = 0x1b

// escapeSpellings are how the escape character comes out of gh, of a pager and of a browser's clipboard.
var escapeSpellings = [...]string{"\x1b", "^[", "\u241b", "\ufffd"}

// special marks the bytes at which appendPlain has to look.
var special = [256]bool{'\r': true, escape: true, '^': true, 0xe2: true, 0xef: true}

func hasEscapes(text []byte) bool {
	if bytes.IndexByte(text, escape) >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		return true
	}
	return anyAt(text, '[', func(i int) bool { return i > 0 && (text[i-1] == '^' || text[i-1] >= 0x80) })
}

// appendPlain appends text as a terminal would leave it: without escape sequences,
// and without the progress that a carriage return has overwritten.
func appendPlain(to, text []byte) []byte {
	start, returned := len(to), false
	for i := 0; i < len(text); {
		if text[i] == '\r' {
			returned = true
			i++
			continue
		}
		if n := sequenceLength(text[i:]); n > 0 {
			i += n
			continue
		}
		if returned {
			to, returned = to[:start], false
		}
		end := i + 1
		for end < len(text) && !special[text[end]] {
			end++
		}
		to, i = append(to, text[i:end]...), end
	}
	return to
}

// sequenceLength measures the escape sequence that opens text, if any.
func sequenceLength(text []byte) int {
	for _, spelling := range &escapeSpellings {
		if text[0] != spelling[0] || !hasPrefix(text, spelling) {
			continue
		}
		body := text[len(spelling):]
		n := sequenceBody(body, text[0] == escape)
		if n == 0 && text[0] != escape {
			return 0
		}
		return len(spelling) + n
	}
	return 0
}

// sequenceBody measures what follows an escape character. After a spelled one only the common sequences
// count, because "^[[:alpha:]]" and "^[[a-z]" are regular expressions.
func sequenceBody(body []byte, certain bool) int {
	if len(body) == 0 {
		return 0
	}
	switch {
	case body[0] == '[':
		n := 1
		for n < len(body) && (isDigit(body[n]) || body[n] == ';' || body[n] == '?' || certain && body[n] >= ' ' && body[n] < '@') {
			n++
		}
		if n < len(body) && (certain && body[n] >= '@' && body[n] <= '~' || isCommonFinal(body[n], n > 1)) {
			return n + 1
		}
	case body[0] == ']' && (certain || hasPrefix(body, "]8;")):
		return commandLength(body)
	case hasPrefix(body, "(B"):
		return 2
	case certain && body[0] >= '0' && body[0] <= '~':
		return 1
	}
	return 0
}

func isCommonFinal(c byte, hasParameter bool) bool {
	return c == 'm' || c == 'K' || hasParameter && bytes.IndexByte([]byte("ABCDEFGHJhl"), c) >= 0
}

// commandLength measures an operating system command, such as a hyperlink, with its terminator.
func commandLength(body []byte) int {
	for n := range body {
		for _, terminator := range [...]string{"\a", "\x1b\\", "^[\\", "^G"} {
			if hasPrefix(body[n:], terminator) {
				return n + len(terminator)
			}
		}
	}
	return len(body)
}
