// Package cache keeps bytes on disk, safely, for any number of processes at once.
//
// An entry appears whole or not at all, and a damaged entry is a miss. Nothing is locked.
// When the disk refuses a write, the newest small entries are held in memory instead.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

const (
	// formatFolder keeps releases that write different formats out of each other's way.
	formatFolder  = "v1"
	entriesFolder = "entries"
	exportsFolder = "files"
	tempFolder    = "tmp"

	// maxGetSize is the most that Get loads into memory.
	maxGetSize = 256 << 20
)

// Store is a cache folder. Its methods are safe to call side by side.
type Store struct {
	dir string
	// homeless is why there is no folder at all.
	homeless error
	maxSize  int64
	held     memory
	sweeping sync.Mutex
	// flushing keeps a held entry from being written over a newer one.
	flushing sync.RWMutex

	mu       sync.Mutex
	writeErr error
}

// Open names the cache folder, and touches nothing until the first use.
// An empty dir stands for CI_LSP_CACHE_DIR, or else ci-lsp in the user's cache folder.
func Open(dir string) *Store {
	dir, err := chooseDir(dir)
	if err != nil {
		err = fmt.Errorf("there is no cache folder (%w); set CI_LSP_CACHE_DIR", err)
	}
	return &Store{dir: dir, homeless: err, writeErr: err, maxSize: configuredMaxSize()}
}

func chooseDir(dir string) (string, error) {
	if dir == "" {
		dir = os.Getenv("CI_LSP_CACHE_DIR")
	}
	if dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(base, "ci-lsp"), nil
}

// Dir is the cache folder, which may not exist yet.
func (s *Store) Dir() string { return s.dir }

// Err is the latest failure to write, and is nil once writing works again.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeErr
}

// Get returns an entry's content.
func (s *Store) Get(key string) ([]byte, bool) {
	sealed, ok := s.held.get(key)
	if !ok {
		if sealed, ok = s.readEntry(key); !ok {
			return nil, false
		}
	}
	return unseal(key, sealed)
}

// Reader streams an entry's content, which it has checked first.
func (s *Store) Reader(key string) (io.ReadCloser, bool) {
	if sealed, ok := s.held.get(key); ok {
		return openSealedBytes(key, sealed)
	}
	file, size, ok := s.openEntry(key)
	if !ok {
		return nil, false
	}
	content, ok := openSealed(key, file, size)
	if !ok {
		_ = file.Close()
		return nil, false
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, true
}

// Put stores data under key. An error means that other processes will not see it;
// this one still does if the entry is small.
func (s *Store) Put(key string, data []byte) error {
	return s.putSealed(key, seal(key, data))
}

// Delete removes an entry.
func (s *Store) Delete(key string) {
	s.flushing.RLock()
	defer s.flushing.RUnlock()
	s.held.drop(key)
	if s.homeless != nil {
		return
	}
	if err := os.Remove(s.entryPath(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		// The file stays, so hide it behind an entry that reads as damaged.
		s.held.put(key, nil)
	}
}

func (s *Store) putSealed(key string, sealed []byte) error {
	return s.replace(key, sealed, func() error { return s.writeSealed(key, sealed) })
}

// replace runs write, and holds the fallback in memory if that fails.
func (s *Store) replace(key string, fallback []byte, write func() error) error {
	s.flushing.RLock()
	err := write()
	if err != nil && fallback != nil {
		s.held.put(key, fallback)
	} else if err == nil {
		s.held.drop(key)
	}
	s.flushing.RUnlock()
	if err == nil {
		s.flushHeld()
	}
	return s.noteWrite(err)
}

func (s *Store) writeSealed(key string, sealed []byte) error {
	return s.writeFile(s.entryPath(key), func(file *os.File) error {
		_, err := file.Write(sealed)
		return err
	})
}

// flushHeld moves to a disk that works again what would otherwise die with the process, and hide what other processes write.
func (s *Store) flushHeld() {
	if _, ok := s.held.newest(); !ok {
		return
	}
	s.flushing.Lock()
	defer s.flushing.Unlock()
	for entry, ok := s.held.newest(); ok && s.writeSealed(entry.key, entry.sealed) == nil; entry, ok = s.held.newest() {
		s.held.drop(entry.key)
	}
}

// noteWrite records how a write went, and returns its error in words for a person.
func (s *Store) noteWrite(err error) error {
	if err != nil && s.homeless == nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			// The name of a temporary file would make each failure look like news.
			err = pathErr.Err
		} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
			err = linkErr.Err
		}
		err = fmt.Errorf("cannot write to the cache in %s: %w", s.dir, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeErr = err
	return err
}

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.dir, formatFolder, filepath.Join(parts...))
}

func (s *Store) entryPath(key string) string { return s.path(entriesFolder, hashedName(key)) }

// hashedName makes any key a safe file name, on file systems that ignore case too.
func hashedName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}
