package cache

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"
)

// A sealed entry is a header, the payload, and a checksum of the key and both of them.
// The key is in the checksum so that a file under another entry's name is a miss.
const (
	plainHeader    = "ci-lsp 1 plain\n"
	deflatedHeader = "ci-lsp 1 flate\n"
	headerSize     = int64(len(plainHeader))
)

func newChecksum(key string) hash.Hash32 {
	sum := crc32.NewIEEE()
	_, _ = io.WriteString(sum, key)
	return sum
}

func seal(key string, data []byte) []byte {
	sealed := make([]byte, 0, len(plainHeader)+len(data)+crc32.Size)
	sealed = append(append(sealed, plainHeader...), data...)
	sum := newChecksum(key)
	_, _ = sum.Write(sealed)
	return sum.Sum(sealed)
}

// unseal gives the content of an entry that is in memory, as a copy that the caller may change.
func unseal(key string, sealed []byte) ([]byte, bool) {
	content, ok := openSealedBytes(key, sealed)
	if !ok {
		return nil, false
	}
	data := bytes.NewBuffer(make([]byte, 0, len(sealed)+bytes.MinRead))
	size, err := data.ReadFrom(io.LimitReader(content, maxGetSize+1))
	if err != nil || size > maxGetSize {
		return nil, false
	}
	return data.Bytes(), true
}

func openSealedBytes(key string, sealed []byte) (io.ReadCloser, bool) {
	content, ok := openSealed(key, bytes.NewReader(sealed), int64(len(sealed)))
	if !ok {
		return nil, false
	}
	return io.NopCloser(content), true
}

// openSealed checks the whole entry before it hands out any of it.
func openSealed(key string, sealed io.ReaderAt, size int64) (io.Reader, bool) {
	checked := size - crc32.Size
	if checked < headerSize {
		return nil, false
	}
	var header [headerSize]byte
	var trailer [crc32.Size]byte
	if _, err := sealed.ReadAt(header[:], 0); err != nil {
		return nil, false
	}
	if n, _ := sealed.ReadAt(trailer[:], checked); n < len(trailer) {
		return nil, false
	}
	sum := newChecksum(key)
	// A LimitedReader lets Copy use a buffer no larger than the entry.
	if _, err := io.CopyN(sum, io.NewSectionReader(sealed, 0, checked), checked); err != nil {
		return nil, false
	}
	if sum.Sum32() != binary.BigEndian.Uint32(trailer[:]) {
		return nil, false
	}
	payload := io.NewSectionReader(sealed, headerSize, checked-headerSize)
	switch string(header[:]) {
	case plainHeader:
		return payload, true
	case deflatedHeader:
		return flate.NewReader(payload), true
	}
	return nil, false
}
