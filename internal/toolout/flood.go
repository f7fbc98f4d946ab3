package toolout

import (
	"bytes"
	"hash/maphash"
	"path"
)

// reserve is how many reports of a level each step may still add once earlier steps have used up MaxReports.
const reserve = 200

// allowance counts the kept reports of one level.
type allowance struct{ used, limit int }

func (a *allowance) spent() bool { return a.used >= a.limit }

// renew keeps one step's flood from hiding why a later step failed.
func (a *allowance) renew() { a.limit = min(max(MaxReports, a.used+reserve), 2*MaxReports) }

// flood spares the parsers the lines whose reports would only be dropped, which can be most of a big log.
// It acts only while the latest report was dropped too, and was of the same language, so that
// whatever follows a skipped line is added to a report that is not kept.
type flood struct {
	// extension is that of the dropped report's file, and is empty after a report that was kept.
	extension string
	// lines holds the hashes of the lines whose reports were dropped.
	lines map[uint64]struct{}
}

// noteOutcome is told of each report, and whether it was kept.
func (o *output) noteOutcome(r *Report, kept bool) {
	f, l := &o.flood, &o.scanner.current
	if f.extension = ""; kept || r.Test != nil || r.Frames != nil || r.LogLine != l.Number || r.Path != l.opening.Path {
		return
	}
	if f.extension = path.Ext(r.Path); f.lines == nil {
		f.lines = map[uint64]struct{}{}
	}
	if len(f.lines) < MaxReports {
		f.lines[o.hashOf([]byte(l.Text))] = struct{}{}
	}
}

// isSurplus takes a trimmed line, and the end of the path that opens it.
func (o *output) isSurplus(text []byte, end int) bool {
	f := &o.flood
	if f.extension == "" || !bytes.HasSuffix(text[:end], []byte(f.extension)) {
		return false
	}
	if o.scanner.others.spent() && o.scanner.overflowed {
		if _, rest, _ := bytes.Cut(text[end:], []byte(": ")); bytes.HasPrefix(rest, []byte("warning")) {
			return true
		}
	}
	_, repeat := f.lines[o.hashOf(text)]
	return repeat
}

// hashOf tells apart the same line in two folders.
func (o *output) hashOf(text []byte) uint64 {
	seed := o.scanner.seed
	return maphash.Bytes(seed, text) ^ maphash.Comparable(seed, [2]string{o.dir, o.project})
}
