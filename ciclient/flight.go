package ciclient

import (
	"context"
	"fmt"
	"sync"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// flights lets callers that want the same thing at once share one fetch. Unlike with singleflight,
// the fetch outlives the caller that began it, and ends when the last one has left.
type flights struct {
	mu    sync.Mutex
	byKey map[string]*flight
}

type flight struct {
	waiting int
	cancel  context.CancelFunc
	landed  chan struct{}
	result  answer
	err     error
}

func (f *flights) share(ctx context.Context, key string, fetch func(context.Context) (answer, error)) (answer, error) {
	joined := f.join(ctx, key, fetch)
	defer f.leave(key, joined)
	select {
	case <-joined.landed:
		return joined.result, joined.err
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

func (f *flights) join(ctx context.Context, key string, fetch func(context.Context) (answer, error)) *flight {
	f.mu.Lock()
	defer f.mu.Unlock()
	if joined := f.byKey[key]; joined != nil {
		joined.waiting++
		return joined
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	begun := &flight{waiting: 1, cancel: cancel, landed: make(chan struct{})}
	if f.byKey == nil {
		f.byKey = map[string]*flight{}
	}
	f.byKey[key] = begun
	go func() {
		defer func() {
			// No caller's recover reaches this goroutine.
			if panicked := recover(); panicked != nil {
				begun.err = failure(ci.BadReply, fmt.Sprint("the reply could not be read: ", panicked))
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			f.forget(key, begun)
			close(begun.landed)
		}()
		begun.result, begun.err = fetch(ctx)
	}()
	return begun
}

func (f *flights) leave(key string, joined *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if joined.waiting--; joined.waiting == 0 {
		joined.cancel()
		f.forget(key, joined)
	}
}

func (f *flights) forget(key string, ended *flight) {
	if f.byKey[key] == ended {
		delete(f.byKey, key)
	}
}
