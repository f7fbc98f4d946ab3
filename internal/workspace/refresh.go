package workspace

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/report"
)

// runExpectation is how long polls stay quick after a push or a re-run, while GitHub creates the runs.
const runExpectation = 2 * time.Minute

// order is a reason to refresh. Those that come while one runs are joined into one.
type order struct {
	// timed marks a poll, which shows no progress. asked marks the user's command.
	timed, asked, everything bool
	// waiters are closed once the answer is shown.
	waiters []chan struct{}
}

func (o order) join(other order) order {
	return order{
		timed: o.timed && other.timed, asked: o.asked || other.asked, everything: o.everything || other.everything,
		waiters: slices.Concat(o.waiters, other.waiters),
	}
}

func (o order) fulfil() {
	for _, waiter := range o.waiters {
		close(waiter)
	}
}

// result is an early or the last snapshot of a refresh. The last is nil if the refresh was cancelled.
type result struct {
	generation int
	snapshot   *ci.Snapshot
	last       bool
}

// refresher is the follower's state for asking GitHub: one refresh runs, and at most one waits.
type refresher struct {
	running, waiting *order
	cancelRunning    context.CancelFunc
	results          chan result
	fetches          sync.WaitGroup

	poll *time.Timer
	// due is set when the next poll should be as early as the quota allows.
	due              bool
	lastEnded        time.Time
	notBefore        time.Time
	runExpectedUntil time.Time
	// outages counts the latest refreshes in a row that did not reach GitHub.
	outages int
}

func newRefresher() refresher {
	return refresher{results: make(chan result), poll: time.NewTimer(maxPoll), cancelRunning: func() {}}
}

func (r *refresher) stopRefreshing() {
	r.poll.Stop()
	r.cancelRunning()
	r.fetches.Wait()
}

// abandonRefresh cancels the running refresh. Whoever waits for it gets the new branch's.
func (r *refresher) abandonRefresh() {
	r.cancelRunning()
	r.outages, r.runExpectedUntil = 0, time.Time{}
	if r.running != nil {
		r.queue(*r.running)
		r.running = &order{}
	}
}

func (r *refresher) queue(o order) {
	if r.waiting != nil {
		o = o.join(*r.waiting)
	}
	r.waiting = &o
}

func (r *refresher) expectRun() { r.runExpectedUntil = time.Now().Add(runExpectation) }

// order refreshes for the branch as it is at this moment.
func (f *follower) order(o order) {
	f.reconfigure()
	happened := unchanged
	if f.repo == nil || o.asked || f.gitStamp() != f.stamp {
		happened = f.readGit()
	}
	o.timed = o.timed && happened != switched
	f.start(o)
	if happened == moved || happened == unchanged && o.asked {
		f.restage()
	}
}

func (f *follower) start(o order) {
	switch {
	case f.running != nil:
		f.queue(o)
	case f.repo == nil:
		f.ended()
		o.fulfil()
	default:
		ctx, cancel := context.WithCancel(f.ctx)
		f.running, f.cancelRunning, f.due = &o, cancel, false
		f.poll.Stop()
		reporter, state, generation, last := f.reporter, f.state, f.generation, f.snapshot
		options := report.Options{
			Asked: o.asked, Everything: o.everything, NoLogs: !f.settings.Logs, NoArtifacts: !f.settings.Artifacts,
			Partial: func(early *ci.Snapshot) { f.deliver(ctx, result{generation: generation, snapshot: early}) },
		}
		f.fetches.Go(func() {
			defer cancel()
			if !o.timed && f.onGitHub(state) {
				defer f.shared.Listener.Busy("asking GitHub")()
			}
			var snapshot *ci.Snapshot
			if f.guard(func() { snapshot = reporter.Refresh(ctx, state, options) }) {
				snapshot = afterBug(*last)
			}
			f.deliver(f.ctx, result{generation: generation, snapshot: snapshot, last: true})
		})
	}
}

func (w *Worktree) onGitHub(state gitrepo.State) bool {
	return slices.ContainsFunc(state.Remotes, func(remote gitrepo.Remote) bool { return w.shared.Provider.Knows(remote.Repo.Host) })
}

func (f *follower) deliver(ctx context.Context, r result) {
	select {
	case f.results <- r:
	case <-ctx.Done():
	}
}

func (f *follower) receive(r result) {
	if r.last {
		defer f.finish()
	}
	// The branch may have been switched since the last look.
	f.lookAtGit()
	if r.generation != f.generation || r.snapshot == nil {
		return
	}
	f.show(r.snapshot)
	if r.last {
		f.notBefore = r.snapshot.NotBefore
		if f.outages++; !f.Status().Has(ci.Unreachable) {
			f.outages = 0
		}
		f.announce()
	}
}

// afterBug keeps the last good findings on show.
func afterBug(last ci.Snapshot) *ci.Snapshot {
	last.Stale = last.State != ci.Unknown
	last.Problems = []ci.Problem{{Kind: ci.Unreachable, Text: "ci-lsp met a bug of its own while reading CI; its log has the details."}}
	return &last
}

// finish ends the running refresh, and starts the one that waits.
func (f *follower) finish() {
	done, next := f.running, f.waiting
	f.running, f.waiting = nil, nil
	done.fulfil()
	f.ended()
	if next != nil {
		f.start(*next)
	}
}

func (f *follower) ended() {
	f.lastEnded = time.Now()
	f.schedule()
}

func (f *follower) pollSoon() {
	f.due = true
	f.schedule()
}

func (f *follower) schedule() {
	if f.running == nil {
		f.poll.Reset(time.Until(f.nextPoll(f.settings, f.snapshot.Active)))
	}
}

func (r *refresher) nextPoll(settings *Settings, active bool) time.Time {
	interval := settings.IdlePoll
	switch {
	case r.due:
		interval = 0
	case active:
		interval = settings.Poll
	case r.lastEnded.Before(r.runExpectedUntil):
		interval = min(interval, settings.Poll)
	case r.outages > 0:
		// A laptop that has just woken is back in moments, and one on a plane is not.
		interval = min(interval, settings.Poll<<min(r.outages-1, 10))
	}
	if next := r.lastEnded.Add(interval); next.After(r.notBefore) {
		return next
	}
	return r.notBefore
}
