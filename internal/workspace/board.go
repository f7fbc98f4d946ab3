package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// File is a file's text and the findings on it, the most important first. It is never changed.
type File struct {
	// Path is from the checkout's root, with "/".
	Path string
	// Buffer is nil for a file that is not open.
	Buffer   *Buffer
	Text     []byte
	Findings []view.Finding
	Snapshot *ci.Snapshot
}

// board places a scene on the user's text and shows the result. It does no I/O but the Display's,
// so typing never waits for git, the disk or the network.
type board struct {
	// inbox holds each file's newest buffer, or nil for a closed one, so a burst of edits is placed once.
	inboxMu sync.Mutex
	inbox   map[string]*Buffer
	wake    chan struct{}

	// mu is held across calls to display, which keeps them in order.
	mu      sync.Mutex
	display Display
	scene   *scene
	buffers map[string]*Buffer
	entries map[string]*entry
	// heldBack counts the files past the limit.
	heldBack int
}

// entry is the findings of one file. The unplaced findings are under the path "".
type entry struct {
	placed []view.Finding
	counts view.Counts
	// placer is kept while the file is open. It holds prepared texts, which are too large to keep for every file.
	placer *view.Placer
	// admitted is set for the most important files, and shown while the Display has the file.
	admitted, shown bool
}

func newBoard() *board {
	return &board{
		inbox: map[string]*Buffer{}, wake: make(chan struct{}, 1),
		scene: emptyScene(), buffers: map[string]*Buffer{},
	}
}

// post never blocks.
func (b *board) post(path string, buffer *Buffer) {
	b.inboxMu.Lock()
	b.inbox[path] = buffer
	b.inboxMu.Unlock()
	signal(b.wake)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// awaitEdit places the next edits. It is false once ctx has ended.
func (b *board) awaitEdit(ctx context.Context) bool {
	select {
	case <-b.wake:
		b.current(func() {})
		return true
	case <-ctx.Done():
		return false
	}
}

// current runs use with the lock held and every posted edit placed and shown.
func (b *board) current(use func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	recounted := false
	for _, path := range b.collect() {
		recounted = b.update(path) || recounted
	}
	if recounted {
		b.display.ShowStatus(b.status())
	}
	use()
}

// collect empties the inbox into buffers, and returns the paths.
func (b *board) collect() []string {
	b.inboxMu.Lock()
	defer b.inboxMu.Unlock()
	paths := slices.Collect(maps.Keys(b.inbox))
	for path, buffer := range b.inbox {
		if b.buffers[path] = buffer; buffer == nil {
			delete(b.buffers, path)
		}
	}
	clear(b.inbox)
	return paths
}

// update places one file again, and reports whether its counts changed.
func (b *board) update(path string) bool {
	for open := range b.buffers {
		if e := b.entries[open]; e != nil && e.placer != nil {
			e.placer.Forget(path)
		}
	}
	e := b.entries[path]
	if e == nil {
		return false
	}
	if b.buffers[path] == nil {
		// The placer still holds the text of the buffer that was closed.
		e.placer = nil
	}
	before := e.counts
	b.place(path, e)
	b.show(path, e)
	return e.counts != before
}

func (b *board) place(path string, e *entry) {
	if e.placer == nil {
		e.placer = view.NewPlacer(b.scene.snapshot, b)
	}
	e.placed, e.counts = e.placer.Place(b.scene.selection.ByPath[path]), view.Counts{}
	e.counts.Add(e.placed)
	if b.buffers[path] == nil {
		e.placer = nil
		unpin(e.placed)
	}
}

// unpin copies the findings' source lines, each of which would keep a copy of its whole file alive.
func unpin(placed []view.Finding) {
	type line struct {
		path   string
		number int
	}
	// A minified file has all its findings on one line, so they share its copy.
	copies := map[line]string{}
	copyOf := func(at line, source string) string {
		if _, copied := copies[at]; !copied {
			copies[at] = strings.Clone(source)
		}
		return copies[at]
	}
	detach := func(at *view.Spot) {
		at.Source, at.EndSource = copyOf(line{at.Path, at.Line}, at.Source), copyOf(line{at.Path, at.EndLine}, at.EndSource)
	}
	for i := range placed {
		detach(&placed[i].At)
		for j := range placed[i].Notes {
			detach(&placed[i].Notes[j].At)
		}
	}
}

// Path implements view.Files.
func (b *board) Path(tested string) string { return b.scene.files.Path(tested) }

// Read implements view.Files, with the open buffers laid over what was last read from the disk.
func (b *board) Read(path string) ([]byte, error) {
	if buffer := b.buffers[path]; buffer != nil {
		return buffer.Text, nil
	}
	return b.scene.texts[path].text, b.scene.texts[path].err
}

func (b *board) file(path string) File {
	file := File{Path: path, Buffer: b.buffers[path], Snapshot: b.scene.snapshot}
	file.Text, _ = b.Read(path)
	if e := b.entries[path]; e != nil {
		// Those that are gone come last, and a file that cannot be read has no others.
		file.Findings = e.placed
		if end := slices.IndexFunc(e.placed, func(f view.Finding) bool { return !f.At.Shown() }); end >= 0 {
			file.Findings = e.placed[:end]
		}
	}
	return file
}

func (b *board) show(path string, e *entry) {
	file := b.file(path)
	wanted := file.Buffer != nil || e.admitted
	if !wanted {
		file.Findings = nil
	}
	if wanted || e.shown {
		b.display.ShowFile(file)
	}
	e.shown = wanted
}

// stage replaces the scene. It returns once the Display has everything.
func (b *board) stage(next *scene) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.collect()
	before := b.entries
	b.scene, b.entries = next, make(map[string]*entry, len(next.selection.ByPath))
	for path := range next.selection.ByPath {
		b.entries[path] = &entry{shown: before[path] != nil && before[path].shown}
		b.place(path, b.entries[path])
	}
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if before[path].shown && b.entries[path] == nil {
			b.display.ShowFile(b.file(path))
		}
	}
	for _, path := range b.admit() {
		b.show(path, b.entries[path])
	}
	if next.snapshot != unknown {
		b.display.ShowStatus(b.status())
	}
}

// restate swaps in a snapshot with the same findings and jobs, as most polls bring.
func (b *board) restate(snapshot *ci.Snapshot) {
	b.current(func() {
		b.scene.snapshot = snapshot
		b.display.ShowStatus(b.status())
	})
}

// reread takes the new text of files that changed on disk. The files with notes on them follow.
func (b *board) reread(texts map[string]diskText) {
	b.current(func() {
		maps.Copy(b.scene.texts, texts)
		affected := map[string]bool{}
		for path := range texts {
			affected[path] = true
			for _, referrer := range b.scene.referrers[path] {
				affected[referrer] = true
			}
		}
		for path := range affected {
			if e := b.entries[path]; e != nil {
				e.placer = nil
				b.place(path, e)
			}
		}
		for _, path := range b.admit() {
			if e := b.entries[path]; affected[path] || e.shown != e.admitted {
				b.show(path, e)
			}
		}
		b.display.ShowStatus(b.status())
	})
}

// admit lets the most important files in, up to the limit, and returns all the paths in that order.
func (b *board) admit() []string {
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(b.entries)), func(path string) bool { return path == "" })
	slices.SortFunc(paths, func(x, y string) int { return view.Compare(b.entries[x].placed[0], b.entries[y].placed[0]) })
	marked := 0
	for _, path := range paths {
		e := b.entries[path]
		if e.placed[0].At.Shown() {
			marked++
		}
		e.admitted = marked <= b.scene.maxFiles
	}
	b.heldBack = max(marked-b.scene.maxFiles, 0)
	return paths
}
