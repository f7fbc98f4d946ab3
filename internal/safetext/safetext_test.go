package safetext

import "testing"

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"é\tok\n":                   "é\tok\n",
		"\x1b[1;31merror\x1b[0m: x": "error: x",
		"\x1b]8;;https://example.com\x07link\x1b]8;;\x1b\\": "link",
		"\x1b]0;never ends\nnext":                           "\nnext",
		"a\r\nb\bc\x00\x7f":                                 "a\nbc",
		"\u009b31m":                                         "31m",
		"a\u202eb":                                          "ab",
		"caf\xe9":                                           "caf\uFFFD",
		"\x1bc\x1b":                                         "",
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	if got := Line(" a\n\t\x1b[1mb "); got != "a b" {
		t.Errorf("Line = %q", got)
	}
}
