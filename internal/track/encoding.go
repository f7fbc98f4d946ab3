package track

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

// legacyEncodings are the ways in which an editor may have read a file that is not UTF-8.
// Reading it as UTF-8 all the same turns the bad bytes into U+FFFD.
var legacyEncodings = []encoding.Encoding{
	charmap.Windows1252, charmap.ISO8859_1, unicode.UTF8, charmap.ISO8859_15,
	charmap.Windows1250, charmap.ISO8859_2, charmap.Windows1251, charmap.KOI8R,
	charmap.Windows1253, charmap.Windows1254, charmap.Windows1255, charmap.Windows1256, charmap.CodePage437,
	japanese.ShiftJIS, japanese.EUCJP, simplifiedchinese.GB18030, traditionalchinese.Big5, korean.EUCKR,
}

// The encoding is told from a sample, so that trying them all stays cheap.
const (
	sampleLines     = 16
	sampleLineBytes = 1024
)

// sampleInvalid picks lines that are not UTF-8.
func sampleInvalid(lines []string) []string {
	var sample []string
	for _, line := range lines {
		if len(sample) < sampleLines && len(line) <= sampleLineBytes && !utf8.ValidString(line) {
			sample = append(sample, content(line))
		}
	}
	return sample
}

// guessEncoding finds the encoding that turns the most sampled lines into present ones. Git holds a
// file's bytes, but an editor's buffer arrives decoded. It is nil where the bytes compare as they are.
func guessEncoding(sample, present []string) encoding.Encoding {
	if len(sample) == 0 {
		return nil
	}
	has := make(map[string]bool, len(present))
	for _, line := range present {
		if !utf8.ValidString(line) {
			return nil
		}
		has[content(line)] = true
	}
	var best encoding.Encoding
	mostHits := 0
	for _, candidate := range legacyEncodings {
		hits := 0
		for _, line := range sample {
			if has[decode(candidate, line)] {
				hits++
			}
		}
		if hits > mostHits {
			best, mostHits = candidate, hits
		}
	}
	return best
}

func decode(from encoding.Encoding, text string) string {
	if from == nil {
		return text
	}
	decoded, err := from.NewDecoder().String(text)
	if err != nil {
		return text
	}
	return decoded
}
