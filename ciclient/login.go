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
	rejected   token
	rejectedAt time.Time
}

func newLogin(hostName string, now func() time.Time) *login {
	return &login{hostName: hostName, now: now, trial: semaphore.NewWeighted(1), lock: semaphore.NewWeighted(1)}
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
	found := findToken(ctx, l.hostName, l.rejected)
	if ctx.Err() != nil {
		return
	}
	l.token, l.lookedAt, l.hostsStamp = found, l.now(), stamp
}

func (l *login) isRejected(t token) bool { return !t.absent() && t.id == l.rejected.id }

// permit says whether the token may be sent. Call done once any rejection has been reported.
func (l *login) permit(ctx context.Context, t token, asked time.Time) (done func(accepted bool), err error) {
	if !t.wellFormed() {
		return nil, failure(ci.BadSetup, fmt.Sprintf("the token from %s holds characters that no token has", t.source))
	}
	if rejected, _ := l.standing(ctx, t); !rejected {
		return func(bool) {}, nil
	}
	if err := l.trial.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	rejected, at := l.standing(ctx, t)
	if rejected && asked.After(at) {
		return l.endTrial, nil
	}
	l.trial.Release(1)
	if rejected {
		return nil, rejection(t)
	}
	return func(bool) {}, nil
}

func (l *login) standing(ctx context.Context, t token) (rejected bool, at time.Time) {
	if l.lock.Acquire(ctx, 1) != nil {
		// The request is about to fail with the context's error.
		return false, time.Time{}
	}
	defer l.lock.Release(1)
	return l.isRejected(t), l.rejectedAt
}

func (l *login) endTrial(accepted bool) {
	defer l.trial.Release(1)
	if accepted && l.lock.Acquire(context.Background(), 1) == nil {
		defer l.lock.Release(1)
		l.rejected = token{}
	}
}

// reject records a 401. The first one for a token has gh asked again.
func (l *login) reject(ctx context.Context, t token) {
	if l.lock.Acquire(ctx, 1) != nil {
		return
	}
	defer l.lock.Release(1)
	if t.id != l.token.id {
		return
	}
	if !l.isRejected(t) {
		l.rejected = t
		l.look(ctx)
	}
	l.rejectedAt = l.now()
}

func rejection(t token) *ci.ProviderError {
	return failure(ci.BadToken, fmt.Sprintf("the token from %s is not valid", t.source))
}
