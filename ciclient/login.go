package ciclient

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// lookAgainAfter is how often a missing or rejected token is looked for when nothing hints at a new one.
const lookAgainAfter = time.Minute

// login holds a host's token, and keeps a rejected one from being sent: repeated 401s lock out good tokens too.
//
// Its methods take the time at which the user asked for a retry, which is zero if they did not.
// What was learnt after that time is not found out again, so a burst of requests counts as one.
type login struct {
	hostName string
	now      func() time.Time
	// trial is held while a rejected token is tried again.
	trial *semaphore.Weighted

	// lock guards the rest. It is held while gh runs, so waiting for it can be cancelled.
	lock       *semaphore.Weighted
	token      token
	lookedAt   time.Time
	hostsStamp string
	// rejectedAt has the latest 401 of each token, by its id.
	rejectedAt map[string]time.Time
	// unproven is set while the token is a rejected one's replacement that GitHub has not yet accepted.
	unproven bool
}

func newLogin(hostName string, now func() time.Time) *login {
	return &login{
		hostName: hostName, now: now, rejectedAt: map[string]time.Time{},
		trial: semaphore.NewWeighted(1), lock: semaphore.NewWeighted(1),
	}
}

// current gives the token to use, which may be absent or rejected.
func (l *login) current(ctx context.Context, asked time.Time) (token, error) {
	if err := l.lock.Acquire(ctx, 1); err != nil {
		return token{}, err
	}
	defer l.lock.Release(1)
	wanting := l.token.absent() || l.isRejected(l.token)
	due := wanting && (asked.After(l.lookedAt) || l.now().Sub(l.lookedAt) >= lookAgainAfter)
	if due || l.hostsStamp != ghHostsStamp() {
		l.look(ctx)
	}
	return l.token, ctx.Err()
}

func (l *login) look(ctx context.Context) {
	stamp := ghHostsStamp()
	found := findToken(ctx, l.hostName, l.isRejected)
	if ctx.Err() != nil {
		return
	}
	l.token, l.lookedAt, l.hostsStamp = found, l.now(), stamp
}

func (l *login) isRejected(t token) bool { return !l.rejectedAt[t.id].IsZero() }

// permit says whether the token may be sent. Call done after report.
func (l *login) permit(ctx context.Context, t token, asked time.Time) (done func(), err error) {
	if !t.wellFormed() {
		return nil, failure(ci.BadSetup, fmt.Sprintf("the token from %s holds characters that no token has", t.source))
	}
	if at, err := l.lastRejection(ctx, t); err != nil || at.IsZero() {
		return func() {}, err
	}
	if err := l.trial.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	at, err := l.lastRejection(ctx, t)
	if !at.IsZero() && asked.After(at) {
		return func() { l.trial.Release(1) }, nil
	}
	l.trial.Release(1)
	if !at.IsZero() {
		return nil, rejection(t)
	}
	return func() {}, err
}

func (l *login) lastRejection(ctx context.Context, t token) (time.Time, error) {
	if err := l.lock.Acquire(ctx, 1); err != nil {
		return time.Time{}, err
	}
	defer l.lock.Release(1)
	return l.rejectedAt[t.id], nil
}

// report takes in how a request that began at sentAt went. A token's first 401 has gh asked again.
func (l *login) report(ctx context.Context, t token, sentAt time.Time, outcome error) {
	if l.lock.Acquire(ctx, 1) != nil {
		return
	}
	defer l.lock.Release(1)
	switch cause := ci.CauseOf(outcome); {
	case cause == ci.BadToken:
		renew := t.id == l.token.id && !l.isRejected(t) && !l.unproven
		l.rejectedAt[t.id] = l.now()
		if renew {
			// Should the context end first, the next request looks instead.
			l.unproven, l.lookedAt = true, time.Time{}
			l.look(ctx)
		}
	case (outcome == nil || isRefusal(cause)) && !sentAt.Before(l.rejectedAt[t.id]):
		delete(l.rejectedAt, t.id)
		l.unproven = l.unproven && t.id != l.token.id
	}
}

func rejection(t token) *ci.ProviderError {
	return failure(ci.BadToken, fmt.Sprintf("the token from %s is not valid", t.source))
}
