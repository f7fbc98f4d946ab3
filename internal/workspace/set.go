// Package workspace keeps the findings of an editor's checkouts current: it follows each one's branch,
// polls its CI and places the findings on the user's text. It knows nothing of LSP.
package workspace

import (
	"context"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ci-lsp/ci-lsp/cache"
	"github.com/ci-lsp/ci-lsp/internal/report"
)

// repositoryCheck is how often a folder outside any checkout is looked at again.
const repositoryCheck = 2 * time.Second

// Listener is the editor's side. Its methods are called side by side, and may block.
type Listener interface {
	// Attach is called once for each checkout, with the editor's names of what led to it.
	Attach(root string, names []string) Display
	Tell(Notice)
	// Busy shows that work is under way, until done is called.
	Busy(message string) (done func())
}

// Display shows one checkout. Its methods are called one at a time.
type Display interface {
	ShowFile(File)
	ShowStatus(Status)
	// Detach follows the clearing of the last file, when the checkout's folder has been removed.
	Detach()
}

// Options are what all checkouts share.
type Options struct {
	Provider report.Provider
	Store    *cache.Store
	Listener Listener
	Log      *log.Logger
}

// Folder is a folder that the editor has open. Name is the editor's own name for it.
type Folder struct{ Name, Path string }

// Buffer is the text of an open file, and is never changed. Name is the editor's own name for it.
type Buffer struct {
	Name    string
	Version int32
	Text    []byte
}

// Set routes an editor's folders and files to their checkouts. None of its methods waits for git,
// the network or the Listener, except Stop.
type Set struct {
	shared *shared
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup

	mu      sync.Mutex
	folders []placedFolder
	// bounded is unset while the editor has never named a folder, when any opened file's checkout is followed.
	bounded   bool
	worktrees []*Worktree
	// leaving holds the removed worktrees by root, since a successor must not publish until they have cleared.
	leaving   map[string]*Worktree
	documents map[string]*document
}

// shared is what the worktrees of a Set have in common.
type shared struct {
	Options
	crier    *crier
	settings atomic.Pointer[Settings]
	// configured is closed by the first Configure. Nothing is shown or fetched before it.
	configured chan struct{}
	worktrees  atomic.Int64
}

// NewSet returns a Set with no folders.
func NewSet(ctx context.Context, options Options) *Set {
	s := &Set{
		shared:  &shared{Options: options, crier: newCrier(options.Listener), configured: make(chan struct{})},
		leaving: map[string]*Worktree{}, documents: map[string]*document{},
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.group.Go(s.awaitRepositories)
	return s
}

// Stop ends all work and waits for it. What is shown is left as it is.
func (s *Set) Stop() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.group.Wait()
	s.shared.crier.stop()
}

// Configure applies the editor's settings.
func (s *Set) Configure(settings Settings) {
	if s.shared.settings.Swap(&settings) == nil {
		close(s.shared.configured)
	}
	for _, worktree := range s.Worktrees() {
		worktree.nudge()
	}
}

// Worktrees lists the checkouts, and the folders that are in none, in the editor's order.
func (s *Set) Worktrees() []*Worktree {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.worktrees)
}

// ChangeFolders starts and stops following checkouts.
func (s *Set) ChangeFolders(added, removed []Folder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gone := range slices.Concat(removed, added) {
		s.folders = slices.DeleteFunc(s.folders, func(folder placedFolder) bool { return samePath(folder.Path, gone.Path) })
	}
	for _, folder := range added {
		s.folders, s.bounded = append(s.folders, place(folder)), true
	}
	s.reconcile()
}

// awaitRepositories notices a git init or a clone in, or above, a folder that was in no checkout.
func (s *Set) awaitRepositories() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(untilNext(repositoryCheck)):
		}
		s.mu.Lock()
		for i, folder := range s.folders {
			if !folder.inCheckout && place(folder.Folder).inCheckout {
				s.folders[i] = place(folder.Folder)
				s.reconcile()
			}
		}
		s.mu.Unlock()
	}
}

// untilNext is the time to the next multiple of period. Timers that agree wake the process once.
func untilNext(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}

// reconcile makes the worktrees those of the folders, and those inside them that an opened file led to.
func (s *Set) reconcile() {
	before := s.worktrees
	s.worktrees = nil
	for _, folder := range s.folders {
		if s.worktreeAt(folder.root) != nil {
			continue
		}
		if i := slices.IndexFunc(before, func(w *Worktree) bool { return w.root == folder.root }); i >= 0 {
			s.worktrees = append(s.worktrees, before[i])
		} else {
			s.start(folder.root, "")
		}
	}
	for _, worktree := range before {
		switch {
		case slices.Contains(s.worktrees, worktree):
		case worktree.foundBy != "" && s.covers(worktree.foundBy):
			s.worktrees = append(s.worktrees, worktree)
		default:
			s.leaving[worktree.root] = worktree
			worktree.cancel(errRemoved)
		}
	}
	for _, document := range s.documents {
		s.route(document)
	}
	s.shared.worktrees.Store(int64(len(s.worktrees)))
}

func (s *Set) worktreeAt(root string) *Worktree {
	if i := slices.IndexFunc(s.worktrees, func(w *Worktree) bool { return w.root == root }); i >= 0 {
		return s.worktrees[i]
	}
	return nil
}

// covers reports whether a path is the editor's business.
func (s *Set) covers(path string) bool {
	return !s.bounded || slices.ContainsFunc(s.folders, func(folder placedFolder) bool {
		return within(folder.root, path) || within(folder.Path, path)
	})
}

// start follows a checkout. Its names are those of its folders, and then the given one.
func (s *Set) start(root, name string) *Worktree {
	var names []string
	for _, folder := range s.folders {
		if folder.root == root {
			names = append(names, folder.Name)
		}
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	worktree := newWorktree(root, s.shared, cancel)
	predecessor := s.leaving[root]
	delete(s.leaving, root)
	s.worktrees = append(s.worktrees, worktree)
	s.shared.worktrees.Store(int64(len(s.worktrees)))
	s.group.Go(func() {
		if predecessor != nil {
			<-predecessor.stopped
		}
		worktree.run(ctx, append(names, name))
	})
	return worktree
}
