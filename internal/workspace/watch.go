package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// timestampGrain is the coarsest clock of a file system in common use.
const timestampGrain = 2 * time.Second

// fileStamp changes when a file may have. The zero value is a missing file.
type fileStamp struct {
	exists         bool
	size, modified int64
	mode           fs.FileMode
	// fresh marks a file that could be written again with no change to the rest. Its lapse brings one more read.
	fresh bool
}

func stampOf(repo *gitrepo.Repo, path string) fileStamp {
	info, err := repo.StatPresent(path)
	if err != nil {
		return fileStamp{}
	}
	return fileStamp{
		exists: true, size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode(),
		fresh: time.Since(info.ModTime()).Abs() < timestampGrain,
	}
}

// watch finds changes to a scene's files by polling, since not every editor watches files for us.
type watch struct {
	repo   *gitrepo.Repo
	files  view.Files
	rules  fileStamp
	paths  []string
	stamps map[string]fileStamp
	// tested holds a tested text of each file that is read.
	tested map[string][]byte
	// lost is set when a file is missing and has not been found under another name.
	lost bool
	// next is where in paths the next look begins.
	next int
}

func (w *watch) add(path string) {
	if _, known := w.stamps[path]; !known {
		w.paths, w.stamps[path] = append(w.paths, path), stampOf(w.repo, path)
	}
}

func (w *watch) read(path string) diskText {
	text, err := w.files.Read(path)
	w.lost = w.lost || errors.Is(err, fs.ErrNotExist)
	// Most files are as CI tested them, and need not be held twice.
	if bytes.Equal(text, w.tested[path]) {
		text = w.tested[path]
	}
	return diskText{text, err}
}

// mayBeRenamed reports whether one of the paths could be the new name of a file that is missing.
func (w *watch) mayBeRenamed(paths []string) bool {
	return w.lost && slices.ContainsFunc(paths, func(path string) bool { return !w.stamps[path].exists })
}

// some returns the next paths in turn, at most limit of them.
func (w *watch) some(limit int) []string {
	paths := make([]string, min(limit, len(w.paths)))
	for i := range paths {
		paths[i], w.next = w.paths[w.next], (w.next+1)%len(w.paths)
	}
	return paths
}

// look reads those of the paths that have changed. It gives up, with reshaped set, when a file has
// come or gone or the shared filters have changed, which calls for a new survey.
func (w *watch) look(paths []string) (changed map[string]diskText, reshaped bool) {
	if w.repo == nil {
		return nil, false
	}
	if stampOf(w.repo, filter.FileName) != w.rules {
		return nil, true
	}
	changed = map[string]diskText{}
	for _, path := range paths {
		before, watched := w.stamps[path]
		if !watched {
			continue
		}
		switch now := stampOf(w.repo, path); {
		case now.exists != before.exists:
			return nil, true
		case now != before:
			w.stamps[path], changed[path] = now, w.read(path)
		}
	}
	return changed, false
}
