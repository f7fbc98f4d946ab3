package cache

import (
	"compress/flate"
	"errors"
	"hash"
	"io"
	"os"
)

var errWriterEnded = errors.New("the cache entry has been committed or aborted")

// Writer streams one entry into the cache, compressed. It is for one goroutine at a time.
type Writer struct {
	store   *Store
	key     string
	spool   spool
	sum     hash.Hash32
	deflate *flate.Writer
}

// Create starts an entry that Commit makes visible. Call Commit or Abort.
func (s *Store) Create(key string) *Writer {
	w := &Writer{store: s, key: key, spool: spool{store: s}, sum: newChecksum(key)}
	checked := io.MultiWriter(&w.spool, w.sum)
	_, _ = io.WriteString(checked, deflatedHeader)
	w.deflate, _ = flate.NewWriter(checked, flate.BestSpeed)
	return w
}

// Write leaves a failure of the disk for Commit to report, so that it never cuts short a download that is read as it is stored.
func (w *Writer) Write(data []byte) (int, error) {
	switch {
	case w.deflate == nil:
		return 0, errWriterEnded
	case w.spool.err != nil:
		return len(data), nil
	}
	return w.deflate.Write(data)
}

// Commit stores what was written. Its error means what that of Store.Put does.
func (w *Writer) Commit() error {
	if w.deflate == nil {
		return errWriterEnded
	}
	defer w.Abort()
	_ = w.deflate.Close()
	_, _ = w.spool.Write(w.sum.Sum(nil))
	if w.spool.file == nil && w.spool.err == nil {
		return w.store.putSealed(w.key, w.spool.buffer)
	}
	w.spool.flush()
	if w.spool.err != nil {
		return w.store.noteWrite(w.spool.err)
	}
	file := w.spool.file
	w.spool.file = nil
	return w.store.replace(w.key, nil, func() error { return w.store.publish(file, w.store.entryPath(w.key)) })
}

// Abort drops what was written. After Commit it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.spool.file != nil {
		discard(w.spool.file)
	}
	w.deflate, w.spool = nil, spool{}
}

// spool gathers a sealed entry in memory for as long as it could be held there, and then in a temporary file.
type spool struct {
	store  *Store
	buffer []byte
	file   *os.File
	err    error
}

func (p *spool) Write(data []byte) (int, error) {
	p.buffer = append(p.buffer, data...)
	if len(p.buffer) > maxHeldEntrySize {
		p.flush()
	}
	return len(data), nil
}

func (p *spool) flush() {
	if p.err == nil && p.file == nil {
		p.file, p.err = p.store.createTemp()
	}
	if p.err == nil {
		_, p.err = p.file.Write(p.buffer)
	}
	p.buffer = p.buffer[:0]
}
