package joblog

import (
	"bufio"
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// misreadMarks are a byte order mark as each console's code page spells it. Windows PowerShell reads
// a program's UTF-8 that way, and so saves Jest's "●" as "ΓùÅ".
var misreadMarks = map[string]*charmap.Charmap{"∩╗┐": charmap.CodePage437, "´╗┐": charmap.CodePage850, "ï»¿": charmap.Windows1252}

// misreadAs returns the code page that a log's UTF-8 was read in, or nil.
func misreadAs(head []byte) *charmap.Charmap {
	first, _, _ := bytes.Cut(head, []byte("\n"))
	for mark, page := range misreadMarks {
		if bytes.Contains(first, []byte(mark)) {
			return page
		}
	}
	return nil
}

// restorer gives back the bytes that a code page's characters stand for.
type restorer struct {
	in                *bufio.Reader
	page              *charmap.Charmap
	pending, restored []byte
	err               error
}

func (r *restorer) Read(p []byte) (int, error) {
	if len(r.pending) == 0 && r.err == nil {
		if r.pending, r.err = r.in.ReadSlice('\n'); errors.Is(r.err, bufio.ErrBufferFull) {
			r.err = nil
		}
		r.pending = r.restore(r.pending)
	}
	if len(r.pending) == 0 {
		return 0, r.err
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// restore leaves a line as it is unless all of it turns into UTF-8.
func (r *restorer) restore(line []byte) []byte {
	r.restored = r.restored[:0]
	for _, c := range string(bytes.TrimPrefix(line, []byte("\ufeff"))) {
		b, ok := r.page.EncodeRune(c)
		if !ok && c > 0xff {
			return line
		} else if !ok {
			// Windows passes on the bytes that its code page lacks.
			b = byte(c)
		}
		r.restored = append(r.restored, b)
	}
	if !utf8.Valid(r.restored) {
		return line
	}
	return r.restored
}
