package workspace

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/report"
)

const (
	// lookInterval is how often git's state and the files with findings are looked at.
	lookInterval = 750 * time.Millisecond
	// filesPerLook is shared among the checkouts, so that idle cost grows with neither files nor folders.
	// Each takes its files in turn, and at least minFilesPerLook.
	filesPerLook, minFilesPerLook = 64, 4
	// looksPerReload is how many looks pass between checks for another window's dismissals.
	looksPerReload = 4
)

// follower keeps a worktree's board supplied. Only its own goroutine touches it.
type follower struct {
	*Worktree
	ctx        context.Context
	settings   *Settings
	dismissals *filter.Dismissals

	// repo and reporter are nil while the folder is not a checkout that git can read.
	repo     *gitrepo.Repo
	reporter *report.Reporter
	state    gitrepo.State
	stamp    string
	// generation counts switches of branch, so that an answer for an earlier one is dropped.
	generation int

	snapshot *ci.Snapshot
	// answered is closed once this generation has a snapshot that is more than a placeholder.
	answered chan struct{}
	watch    *watch
	looks    int
	herald   herald
	refresher
}

func newFollower(ctx context.Context, w *Worktree) *follower {
	return &follower{
		Worktree: w, ctx: ctx, dismissals: filter.OpenDismissals(w.shared.Store, w.root),
		snapshot: unknown, answered: make(chan struct{}), watch: &watch{}, refresher: newRefresher(),
	}
}

func (f *follower) run() {
	defer f.stopRefreshing()
	select {
	case <-f.shared.configured:
	case <-f.ctx.Done():
		return
	}
	f.settings = f.shared.settings.Load()
	f.guard(func() { f.order(order{}) })
	look := time.NewTimer(untilNext(lookInterval))
	defer look.Stop()
	for f.ctx.Err() == nil {
		f.guard(func() { f.step(look) })
	}
}

func (f *follower) step(look *time.Timer) {
	select {
	case <-f.ctx.Done():
	case <-look.C:
		look.Reset(untilNext(lookInterval))
		f.look()
	case <-f.poll.C:
		f.order(order{timed: true})
	case result := <-f.results:
		f.receive(result)
	case work := <-f.calls:
		work(f)
	case <-f.nudged:
		f.reconfigure()
		f.lookAtTouched()
	}
}

// look is all that an idle checkout does between polls: a few stats, and no process.
func (f *follower) look() {
	if f.lookAtGit() {
		return
	}
	if f.looks++; f.looks%looksPerReload == 0 && len(f.snapshot.Findings) > 0 && f.dismissals.Reload() {
		f.restage()
		return
	}
	share := filesPerLook / max(int(f.shared.worktrees.Load()), 1)
	if f.lookAt(f.watch.some(max(share, minFilesPerLook))) {
		// Files change in bunches, as with a stash or a formatter.
		f.lookAt(f.watch.paths)
	}
}

// catchUp leaves nothing for the next looks to find.
func (f *follower) catchUp() {
	f.reconfigure()
	if !f.lookAtGit() {
		f.lookAt(f.watch.paths)
	}
}

func (f *follower) lookAtTouched() {
	var paths []string
	f.touched.Range(func(key, _ any) bool {
		f.touched.Delete(key)
		if path, ok := key.(string); ok {
			paths = append(paths, path)
		}
		return true
	})
	switch {
	case len(paths) == 0:
	case f.settings.OnlyChanged || f.watch.mayBeRenamed(paths):
		f.restage()
	default:
		f.lookAt(paths)
	}
}

// lookAt shows what has changed in some files, and reports whether others may have changed too.
func (f *follower) lookAt(paths []string) bool {
	changed, reshaped := f.watch.look(paths)
	switch {
	case (reshaped || len(changed) > 0) && f.lookAtGit():
	case reshaped || len(changed) > 0 && f.settings.OnlyChanged:
		f.restage()
	case len(changed) > 0:
		f.board.reread(changed)
		return true
	}
	return false
}

// lookAtGit acts on a switch of branch, a commit, a push or a fetch, and reports whether there was one.
func (f *follower) lookAtGit() bool {
	if f.gitStamp() == f.stamp {
		return false
	}
	switch f.readGit() {
	case unchanged:
		return false
	case switched:
		f.start(order{})
	case moved:
		f.restage()
		f.pollSoon()
	}
	return true
}

func (f *follower) gitStamp() string {
	if f.repo == nil {
		return fmt.Sprint(isRoot(f.root))
	}
	return f.repo.Stamp()
}

// change is what has happened in git.
type change int

const (
	unchanged change = iota
	// moved is a commit, a push or a fetch on the same branch.
	moved
	switched
)

// readGit asks git for its state, and turns to the new branch if there is one.
func (f *follower) readGit() change {
	fresh := f.repo == nil
	state, err := f.gitState()
	before := f.state
	f.state = state
	switch {
	case f.ctx.Err() != nil:
		return unchanged
	case err != nil:
		f.repo, f.reporter = nil, nil
		f.stamp = f.gitStamp()
		f.turnTo(report.Unavailable(err))
		f.announce()
		return switched
	case fresh || state.Key() != before.Key():
		f.turnTo(f.reporter.Cached(state))
		return switched
	case reflect.DeepEqual(state, before):
		return unchanged
	case state.Push.Commit != before.Push.Commit:
		f.expectRun()
	}
	return moved
}

func (f *follower) gitState() (gitrepo.State, error) {
	if f.repo == nil {
		repo, err := gitrepo.Open(f.ctx, f.root)
		if err != nil {
			return gitrepo.State{}, err
		}
		if !sameFolder(repo.Root(), f.root) {
			return gitrepo.State{}, gitrepo.ErrNoRepository
		}
		f.repo, f.reporter = repo, report.New(repo, f.shared.Provider, f.shared.Store)
	}
	// The stamp comes first, so that a change while git runs is seen at the next look.
	f.stamp = f.repo.Stamp()
	return f.repo.State(f.ctx)
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// turnTo leaves the old branch behind, and shows what is known of the new one: nothing, if that is nil.
func (f *follower) turnTo(known *ci.Snapshot) {
	f.generation++
	f.abandonRefresh()
	f.herald = herald{}
	if !isPlaceholder(f.snapshot) {
		f.answered = make(chan struct{})
	}
	if f.snapshot != unknown {
		f.snapshot = placeholder(f.state.Branch)
	}
	if known != nil {
		f.show(known)
	} else {
		f.restage()
	}
}

func (f *follower) show(snapshot *ci.Snapshot) {
	before := f.snapshot
	f.snapshot = snapshot
	if isPlaceholder(before) {
		defer close(f.answered)
	}
	if sameFindings(before, snapshot) && !f.settings.OnlyChanged {
		f.board.restate(snapshot)
	} else {
		f.restage()
	}
}

func sameFindings(a, b *ci.Snapshot) bool {
	return a.Revision != "" && a.Revision == b.Revision && a.Target == b.Target
}

// restage surveys the disk afresh for the present snapshot, and shows the result.
func (f *follower) restage() {
	scene, watch := survey(f.ctx, f.repo, f.snapshot, f.settings, f.dismissals)
	if f.ctx.Err() != nil {
		return
	}
	f.watch = watch
	f.board.stage(scene)
	if f.herald.heard && f.running == nil {
		f.announce()
	}
}

func (f *follower) reconfigure() {
	before := f.settings
	if f.settings = f.shared.settings.Load(); reflect.DeepEqual(before, f.settings) {
		return
	}
	f.restage()
	if before.Logs != f.settings.Logs || before.Artifacts != f.settings.Artifacts {
		f.pollSoon()
	} else {
		f.schedule()
	}
}
