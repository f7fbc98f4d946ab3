package ciclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	// maxErrorSize is how much of a failure's body is read.
	maxErrorSize  = 64 << 10
	htmlMediaType = "text/html"
)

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

func (r *reply) isWebPage() bool { return r.mediaType() == htmlMediaType }

// check refuses what can be refused by its headers alone.
func (r *reply) check() error {
	if r.status == http.StatusPartialContent {
		return failure(ci.BadReply, "only a part of the reply came")
	}
	return r.oversize()
}

func webPage() error {
	return failure(ci.BadReply, "a web page came in place of the API's answer; a proxy or this network may want you to sign in")
}
