package ciclient

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/ci-lsp/ci-lsp/cache"
	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api
const (
	// reserveShare leaves one part in this many of the hourly quota to the user's other tools.
	reserveShare = 10
	// firstBackOff is the wait after a limit that names no time. It doubles while the limit keeps coming back.
	firstBackOff = time.Minute
	maxBackOff   = 16 * time.Minute
	// maxHold keeps a wild header from stopping every window for days. GitHub's own window is an hour.
	maxHold = 2 * time.Hour
	// maxClockSkew is how far the server's clock may differ before its times are corrected.
	maxClockSkew = 5 * time.Second
)

// cost is what a request takes from the quota.
type cost int

const (
	// costsOne is an ordinary request.
	costsOne cost = iota
	// likelyFree is a conditional request. With a token, a 304 costs nothing.
	likelyFree
	// usersOwn is a write that the user asked for, which may dip into the reserve.
	usersOwn
)

// budget decides whether a token may be used now. What it learns goes to the cache, for every process to obey.
type budget struct {
	store             *cache.Store
	now               func() time.Time
	holdKey, quotaKey string
	anonymous         bool

	mu     sync.Mutex
	latest quota
	// unanswered counts the requests under way that the quota does not show yet.
	unanswered int
}

// hold is a time before which nothing is sent.
type hold struct {
	Until   time.Time
	Detail  string
	BackOff time.Duration
}

type quota struct {
	Limit, Remaining int
	Reset, SeenAt    time.Time
}

func (q quota) reserve() int { return q.Limit / reserveShare }

func (b *budget) quota() quota {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.currentQuota()
}

func (b *budget) currentQuota() quota {
	if stored := load[quota](b.store, b.quotaKey); stored.SeenAt.After(b.latest.SeenAt) {
		b.latest = stored
	}
	current := b.latest
	if !b.now().Before(current.Reset) {
		current.Remaining = current.Limit
	}
	return current
}

// admit lets one request through, to be followed by settle, or says how long to wait.
func (b *budget) admit(price cost) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if held := load[hold](b.store, b.holdKey); b.inForce(held) {
		return held.failure()
	}
	q := b.currentQuota()
	if b.charged(price) {
		if b.now().Before(q.Reset) && q.Limit > 0 && q.Remaining-b.unanswered <= q.reserve() {
			return reserveHold(q).failure()
		}
		b.unanswered++
	}
	return nil
}

func (b *budget) charged(price cost) bool {
	return price == costsOne || price == likelyFree && b.anonymous
}

// inForce distrusts a hold that is too far off, as after the clock has been set back.
func (b *budget) inForce(held hold) bool {
	left := held.Until.Sub(b.now())
	return left > 0 && left <= maxHold
}

// settle takes in the quota that a reply tells. The response is nil if the request failed.
func (b *budget) settle(price cost, response *http.Response) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.charged(price) {
		b.unanswered--
	}
	// Retry-After overrules the quota's headers.
	if response == nil || response.Header.Get("Retry-After") != "" {
		return
	}
	q, ok := b.readQuota(response.Header)
	if !ok {
		return
	}
	before := b.latest
	b.latest = q
	// Other processes need to know only when the quota is tight, or has just stopped being so.
	tight := b.anonymous || q.Remaining <= 2*q.reserve() || before.Limit > 0 && before.Remaining <= 2*before.reserve()
	if tight && (q.Remaining != before.Remaining || !q.Reset.Equal(before.Reset)) {
		save(b.store, b.quotaKey, q)
	}
	switch {
	case q.Remaining == 0:
		b.extend(hold{Until: q.Reset, Detail: "the hourly quota is used up"})
	case price == likelyFree && response.StatusCode == http.StatusOK && q.Remaining < q.reserve():
		// Polls have stopped being free, and would eat the reserve one by one.
		b.extend(reserveHold(q))
	}
}

func (b *budget) readQuota(header http.Header) (quota, bool) {
	if resource := header.Get("X-RateLimit-Resource"); resource != "" && resource != "core" {
		return quota{}, false
	}
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	reset, ok := b.resetTime(header)
	return quota{Limit: limit, Remaining: remaining, Reset: reset, SeenAt: b.now()}, ok && err == nil && remaining >= 0
}

func (b *budget) resetTime(header http.Header) (time.Time, bool) {
	seconds, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 40)
	return b.localTime(time.Unix(seconds, 0), header), err == nil
}

// localTime turns a time of the server's into one of this machine's, no further off than maxHold.
func (b *budget) localTime(theirs time.Time, header http.Header) time.Time {
	now := b.now()
	if date, err := http.ParseTime(header.Get("Date")); err == nil && now.Sub(date).Abs() > maxClockSkew {
		theirs = now.Add(theirs.Sub(date))
	}
	if theirs.Sub(now) > maxHold {
		return now.Add(maxHold)
	}
	return theirs
}

// limited records a refusal by either rate limit.
func (b *budget) limited(header http.Header, detail string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.now()
	next := hold{Detail: detail}
	if until, ok := b.namedTime(header); ok {
		next.Until = now.Add(max(until.Sub(now), time.Second))
		return b.extend(next).failure()
	}
	last := load[hold](b.store, b.holdKey)
	if b.inForce(last) {
		// This is another reply to the same burst.
		return last.failure()
	}
	next.BackOff = firstBackOff
	if now.Sub(last.Until) < maxBackOff {
		next.BackOff = min(max(2*last.BackOff, firstBackOff), maxBackOff)
	}
	next.Until = now.Add(next.BackOff)
	return b.extend(next).failure()
}

func (b *budget) namedTime(header http.Header) (time.Time, bool) {
	retryAfter := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(retryAfter, 10, 64); err == nil {
		return b.now().Add(time.Duration(min(seconds, uint64(maxHold/time.Second))) * time.Second), true
	}
	if date, err := http.ParseTime(retryAfter); err == nil {
		return b.localTime(date, header), true
	}
	if header.Get("X-RateLimit-Remaining") == "0" {
		return b.resetTime(header)
	}
	return time.Time{}, false
}

// extend stores a hold unless a longer one is in force, and returns the one that stands.
func (b *budget) extend(next hold) hold {
	if last := load[hold](b.store, b.holdKey); b.inForce(last) && !next.Until.After(last.Until) {
		return last
	}
	save(b.store, b.holdKey, next)
	return next
}

func reserveHold(q quota) hold {
	return hold{Until: q.Reset, Detail: fmt.Sprintf("the last %d of %d requests an hour are left for your other tools", q.reserve(), q.Limit)}
}

func (h hold) failure() error {
	return &ci.ProviderError{Cause: ci.RateLimited, Detail: h.Detail, Until: h.Until.Local()}
}
