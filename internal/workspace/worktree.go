package workspace

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/patch"
	"github.com/ci-lsp/ci-lsp/internal/report"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// answerGrace is how long a question about a branch waits for its first answer.
const answerGrace = 2 * time.Second

var errRemoved = errors.New("The folder is no longer open.")

// Worktree is one checkout, or a folder that is in none yet. Its methods are safe to call side by side.
//
// One goroutine, the follower, owns its target, snapshot and timers, and does its I/O. Typing goes
// to the board and is placed by another, so that it waits for none of that.
type Worktree struct {
	root   string
	shared *shared
	board  *board
	cancel context.CancelCauseFunc
	// foundBy is the opened file that led here, if no folder did. The Set's lock guards it.
	foundBy string

	calls   chan func(*follower)
	nudged  chan struct{}
	touched sync.Map // of paths
	stopped chan struct{}
}

func newWorktree(root string, shared *shared, cancel context.CancelCauseFunc) *Worktree {
	return &Worktree{
		root: root, shared: shared, board: newBoard(), cancel: cancel,
		calls: make(chan func(*follower)), nudged: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
}

func (w *Worktree) run(ctx context.Context, names []string) {
	defer close(w.stopped)
	display := w.shared.Listener.Attach(w.root, names)
	w.board.current(func() { w.board.display = display })

	var group sync.WaitGroup
	group.Go(func() {
		for more := true; more; {
			w.guard(func() { more = w.board.awaitEdit(ctx) })
		}
	})
	newFollower(ctx, w).run()
	group.Wait()

	w.shared.crier.arisen(w, unknown, nil)
	if errors.Is(context.Cause(ctx), errRemoved) {
		w.board.stage(emptyScene())
		display.Detach()
	}
}

// guard keeps a bug from taking the editor's other checkouts down with it.
func (w *Worktree) guard(work func()) (panicked bool) {
	defer func() {
		if fault := recover(); fault != nil {
			w.shared.Log.Printf("panic in %s: %v\n%s", w.root, fault, debug.Stack())
			panicked = true
		}
	}()
	work()
	return false
}

// nudge has the follower look at the settings and the touched files.
func (w *Worktree) nudge() { signal(w.nudged) }

func (w *Worktree) touch(path string) {
	w.touched.Store(path, true)
	w.nudge()
}

// call runs work on the follower's goroutine, and waits for it.
func (w *Worktree) call(ctx context.Context, work func(*follower)) error {
	done := make(chan struct{})
	select {
	case w.calls <- func(f *follower) { defer close(done); work(f) }:
		return w.await(ctx, done)
	case <-w.stopped:
		return errRemoved
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Worktree) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-w.stopped:
		return errRemoved
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Root is the checkout's top folder, with symlinks resolved.
func (w *Worktree) Root() string { return w.root }

// File is a file as it is after every edit so far. It does no I/O.
func (w *Worktree) File(path string) (file File) {
	w.board.current(func() { file = w.board.file(path) })
	return file
}

// Status is the status as it is after every edit so far. It does no I/O.
func (w *Worktree) Status() (status Status) {
	w.board.current(func() { status = w.board.status() })
	return status
}

// Report is everything, for the branch and the files as they are now and not as of the last look.
func (w *Worktree) Report(ctx context.Context) (status Status, v view.View, err error) {
	var answered <-chan struct{}
	if err := w.call(ctx, func(f *follower) { f.catchUp(); answered = f.answered }); err != nil {
		return status, v, err
	}
	patience, cancel := context.WithTimeout(ctx, answerGrace)
	defer cancel()
	_ = w.await(patience, answered)
	w.board.current(func() { status, v = w.board.status(), w.board.view() })
	return status, v, ctx.Err()
}

// Refresh asks GitHub now, and returns once the answer is shown. Everything lifts the download budget.
func (w *Worktree) Refresh(ctx context.Context, everything bool) error {
	done := make(chan struct{})
	err := w.call(ctx, func(f *follower) {
		f.order(order{asked: true, everything: everything, waiters: []chan struct{}{done}})
	})
	if err != nil {
		return err
	}
	return w.await(ctx, done)
}

// Dismiss hides findings until their job next runs, and counts them. With an error they are hidden all the same.
func (w *Worktree) Dismiss(ctx context.Context, scopes ...filter.Scope) (int, error) {
	var total int
	var failure error
	err := w.call(ctx, func(f *follower) {
		for _, scope := range scopes {
			count, err := f.dismissals.Dismiss(f.snapshot, scope)
			if total += count; err != nil {
				failure = err
			}
		}
		f.restage()
	})
	if err != nil {
		return 0, err
	}
	return total, failure
}

// Restore undoes all dismissals.
func (w *Worktree) Restore(ctx context.Context) error {
	return w.call(ctx, func(f *follower) {
		f.dismissals.Restore()
		f.restage()
	})
}

// checkout returns what the follower opened, for work that must not hold the follower up.
func (w *Worktree) checkout(ctx context.Context) (*gitrepo.Repo, *report.Reporter, error) {
	var repo *gitrepo.Repo
	var reporter *report.Reporter
	if err := w.call(ctx, func(f *follower) { repo, reporter = f.repo, f.reporter }); err != nil {
		return nil, nil, err
	}
	if repo == nil {
		return nil, nil, errors.New("The folder is not a git checkout any more.")
	}
	return repo, reporter, nil
}

// MayFix reports whether a file is a tracked regular one, which alone a fix from CI may change.
func (w *Worktree) MayFix(ctx context.Context, path string) bool {
	repo, _, err := w.checkout(ctx)
	if err != nil {
		return false
	}
	regular, _ := repo.TracksRegular(ctx, []string{path})
	return regular[path] && patch.Writable(w.root, path) == nil
}

// LogFile is the path of a job's cleaned log. Its errors are sentences for the user.
func (w *Worktree) LogFile(ctx context.Context, snapshot *ci.Snapshot, job ci.Job) (string, error) {
	_, reporter, err := w.checkout(ctx)
	if err != nil {
		return "", err
	}
	defer w.shared.Listener.Busy("fetching the log")()
	return reporter.LogFile(ctx, snapshot, job)
}

// Rerun starts a run's failed jobs again, and watches for them. Its errors are sentences for the user.
func (w *Worktree) Rerun(ctx context.Context, snapshot *ci.Snapshot, runID int64) error {
	_, reporter, err := w.checkout(ctx)
	if err != nil {
		return err
	}
	if err := reporter.Rerun(ctx, snapshot, runID); err != nil {
		return err
	}
	return w.call(ctx, func(f *follower) {
		f.expectRun()
		f.order(order{})
	})
}
