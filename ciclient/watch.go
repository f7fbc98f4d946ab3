package ciclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	// maxBodySize is for one page or one file. A page of 100 annotations can reach 13 MB.
	maxBodySize     = 32 << 20
	maxDownloadSize = 2 << 30
)

type timeouts struct {
	// stall is how long a server may stay silent. GitHub ends its own work on a request after 10 seconds.
	stall time.Duration
	// request and download bound a reply that trickles.
	request, download time.Duration
}

var defaultTimeouts = timeouts{stall: 15 * time.Second, request: 2 * time.Minute, download: time.Hour}

// watch is a request's slot and its time limits.
type watch struct {
	caller  context.Context
	ctx     context.Context
	stall   time.Duration
	stalled *time.Timer
	maxSize int64
	// end gives the slot back. It also runs when the context ends, so a reader that is dropped holds nothing for ever.
	end func()
}

func (c *Client) takeSlot(caller context.Context, download bool) (*watch, error) {
	w := &watch{caller: caller, stall: c.timeouts.stall, maxSize: maxBodySize}
	total, releaseDownload := c.timeouts.request, func() {}
	if download {
		if err := c.downloads.Acquire(caller, 1); err != nil {
			return nil, err
		}
		total, w.maxSize, releaseDownload = c.timeouts.download, maxDownloadSize, func() { c.downloads.Release(1) }
	}
	if err := c.slots.Acquire(caller, 1); err != nil {
		releaseDownload()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(caller, total)
	w.ctx, w.stalled = ctx, time.AfterFunc(w.stall, cancel)
	w.stalled.Stop()
	w.end = sync.OnceFunc(func() {
		cancel()
		c.slots.Release(1)
		releaseDownload()
	})
	context.AfterFunc(ctx, w.end)
	return w, nil
}

// roundTrip shows seen the response, or nil. net/http itself sends a GET again when an idle connection turns out to be dead.
func (w *watch) roundTrip(transport http.RoundTripper, outgoing *http.Request, seen func(*http.Response)) (*reply, error) {
	w.stalled.Reset(w.stall)
	response, err := transport.RoundTrip(outgoing.WithContext(w.ctx)) //nolint:bodyclose // The reply closes it.
	w.stalled.Stop()
	seen(response)
	if err != nil {
		return nil, w.networkFailure(err)
	}
	return &reply{status: response.StatusCode, header: response.Header, length: response.ContentLength, body: response.Body, watch: w}, nil
}

// networkFailure keeps only the innermost cause: the rest has addresses, and a port that differs each time.
func (w *watch) networkFailure(err error) error {
	switch {
	case w.caller.Err() != nil:
		return w.caller.Err()
	case w.ctx.Err() != nil:
		return failure(ci.NoNetwork, "timed out")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return failure(ci.NoNetwork, "the connection ended before the reply did")
	}
	viaProxy := strings.HasPrefix(err.Error(), "proxyconnect")
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	// net/http quotes what a server sent that it could not parse.
	detail, _, _ := strings.Cut(err.Error(), `"`)
	if viaProxy {
		detail = "proxy: " + detail
	}
	return failure(ci.NoNetwork, strings.TrimRight(detail, ": "))
}
