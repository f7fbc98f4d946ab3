package ciclient

import (
	"context"
	"errors"
	"fmt"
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
	maxErrorSize    = 64 << 10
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

// reply is a response whose body fails only with the context's error or a *ci.ProviderError.
type reply struct {
	status int
	header http.Header
	// length is -1 when the server did not say.
	length int64
	body   io.ReadCloser
	watch  *watch
	read   int64
	// ended is the error that every further Read gives.
	ended error
}

// Read counts only the server's silence as a stall, not the reader's.
func (r *reply) Read(p []byte) (int, error) {
	if r.ended != nil {
		return 0, r.ended
	}
	r.watch.stalled.Reset(r.watch.stall)
	n, err := r.body.Read(p)
	r.watch.stalled.Stop()
	r.read += int64(n)
	switch {
	case r.oversize() != nil:
		r.ended = r.oversize()
	case errors.Is(err, io.EOF):
		r.ended = io.EOF
	case err != nil:
		r.ended = r.watch.networkFailure(err)
	}
	return n, r.ended
}

func (r *reply) oversize() error {
	if max(r.length, r.read) > r.watch.maxSize {
		return failure(ci.TooLarge, fmt.Sprintf("the reply is over the limit of %d MB", r.watch.maxSize>>20))
	}
	return nil
}

// Close ends the request.
func (r *reply) Close() error {
	_ = r.body.Close()
	r.watch.end()
	return nil
}

// discard reads a short body to its end, which keeps the connection usable, but does not end the request.
func (r *reply) discard() []byte {
	body, _ := io.ReadAll(io.LimitReader(r, maxErrorSize))
	_ = r.body.Close()
	return body
}

func (r *reply) mediaType() string {
	mediaType, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// check refuses what can be refused by its headers alone.
func (r *reply) check() error {
	if r.mediaType() == "text/html" || r.mediaType() == "application/xhtml+xml" {
		return webPage()
	}
	if r.status == http.StatusPartialContent {
		return failure(ci.BadReply, "only a part of the reply came")
	}
	return r.oversize()
}

func webPage() error {
	return failure(ci.BadReply, "a web page came in place of the API's answer; a proxy or this network may want you to sign in")
}
