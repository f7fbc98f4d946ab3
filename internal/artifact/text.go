package artifact

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

// toUTF8 goes by the bytes and not by what the file declares, which is often stale: PowerShell
// writes UTF-16 under a declaration of UTF-8.
func toUTF8(data []byte) []byte {
	var from encoding.Encoding
	switch {
	case len(data) < 2:
		return data
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case !utf8.Valid(data) && !hasMultibyteRune(data):
		from = charmap.Windows1252
	}
	if from != nil {
		// These decoders replace what they cannot read, and do not fail.
		data, _ = from.NewDecoder().Bytes(data)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// hasMultibyteRune tells UTF-8 with a few stray bytes from a legacy code page.
func hasMultibyteRune(data []byte) bool {
	return bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

// tidy makes a report's text fit to keep and to show.
func tidy(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > MaxText {
		text = strings.ToValidUTF8(text[:MaxText], "") + "…"
	}
	return safetext.Plain(strings.ReplaceAll(text, "\r\n", "\n"))
}

// value is what p points to, or the zero value: nearly every part of SARIF is optional.
func value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}
