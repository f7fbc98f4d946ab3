// Package ciclient reads CI from GitHub's REST API: hosts, tokens, paging, conditional requests and quota.
//
// It returns the types of package ci. A list is whole or is an error, and an error is the context's
// or a *ci.ProviderError. Text from GitHub is passed on as it came, and is not safe to print.
package ciclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ci-lsp/ci-lsp/cache"
	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	maxInFlight = 12
	// maxDownloads leaves slots that only the small requests can take.
	maxDownloads = 8

	// storedShape starts every cache key. Raise it when a stored record or a ci type changes its meaning.
	storedShape = "github1"
)

// Options configure a Client. The zero value works.
type Options struct {
	// Store holds answers, ETags and back-off. The default is the user's cache.
	Store     *cache.Store
	UserAgent string
}

// Client talks to any number of GitHub hosts. Make one for each process, since it holds the budget
// of requests in flight. Its methods are safe to call side by side.
type Client struct {
	store     *cache.Store
	userAgent string
	transport *http.Transport
	slots     *semaphore.Weighted
	downloads *semaphore.Weighted
	flights   flights
	timeouts  timeouts
	now       func() time.Time

	mu    sync.Mutex
	hosts map[string]*host
}

// New makes a client. It looks for no token and sends nothing until it is asked for something.
func New(options Options) *Client {
	if options.Store == nil {
		options.Store = cache.Open("")
	}
	return &Client{
		store:     options.Store,
		userAgent: cmp.Or(options.UserAgent, "ci-lsp"),
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: defaultTimeouts.stall}).DialContext,
			TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: defaultTimeouts.stall,
			ForceAttemptHTTP2:   true,
			// Pings find the connection that died while the laptop slept.
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 10 * time.Second},
			MaxIdleConnsPerHost:    maxInFlight,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
		slots:     semaphore.NewWeighted(maxInFlight),
		downloads: semaphore.NewWeighted(maxDownloads),
		timeouts:  defaultTimeouts,
		now:       time.Now,
		hosts:     map[string]*host{},
	}
}

// Close drops idle connections. The client still works afterwards.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Access says how a host is reached, and what is left of its quota. It sends no request.
func (c *Client) Access(ctx context.Context, hostName string) ci.Access {
	h, err := c.host(hostName)
	if err != nil {
		return ci.Access{}
	}
	token, _ := h.login.current(ctx, time.Time{})
	quota := h.budget(token).quota()
	return ci.Access{
		APIURL:      strings.TrimSuffix(h.api.BaseURL.String(), "/"),
		TokenSource: token.source,
		Limit:       quota.Limit,
		Remaining:   quota.Remaining,
		Reset:       quota.Reset,
	}
}

func cacheKey(parts ...string) string { return storedShape + "\x00" + strings.Join(parts, "\x00") }

// load reads a small record, and gives the zero value for a miss.
func load[T any](store *cache.Store, key string) T {
	var record, zero T
	if data, ok := store.Get(key); !ok || json.Unmarshal(data, &record) != nil {
		return zero
	}
	return record
}

// save leaves a failure to the store, which holds the record in memory and reports through Err.
func save(store *cache.Store, key string, record any) {
	if data, err := json.Marshal(record); err == nil {
		_ = store.Put(key, data)
	}
}

func failure(cause ci.Cause, detail string) *ci.ProviderError {
	return &ci.ProviderError{Cause: cause, Detail: detail}
}
