package ciclient

import (
	"context"
	"net/http"
	"net/url"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const maxRedirects = 5

// request is one thing asked of the API, however many redirects that takes.
type request struct {
	url    string
	post   bool
	accept string
	etag   string
	// download lets a redirect leave the API, and the body take as long as it keeps coming.
	download bool
}

func (r request) cost() cost {
	switch {
	case r.post:
		return usersOwn
	case r.etag != "":
		return likelyFree
	}
	return costsOne
}

// send gives a reply of status 2xx or 304. It holds one of the process's slots until its body is closed.
func (s *session) send(ctx context.Context, r request) (*reply, error) {
	watch, err := s.takeSlot(ctx, r.download)
	if err != nil {
		return nil, err
	}
	got, err := s.sendWithToken(ctx, watch, r)
	if err != nil {
		watch.end()
	}
	return got, err
}

// sendWithToken runs once a slot is free, so a request that queued obeys what the ones before it learnt.
func (s *session) sendWithToken(ctx context.Context, watch *watch, r request) (*reply, error) {
	done, err := s.host.login.permit(ctx, s.token, s.asked)
	if err != nil {
		return nil, err
	}
	defer done()
	sentAt := s.now()
	got, err := s.follow(watch, r)
	s.host.login.report(ctx, s.token, sentAt, err)
	return got, err
}

// follow takes redirects by hand. net/http would keep the token across a change of port, and quote signed URLs in errors.
func (s *session) follow(watch *watch, r request) (*reply, error) {
	target, err := url.Parse(r.url)
	if err != nil {
		return nil, failure(ci.BadReply, "an address is not a URL")
	}
	inAPI := true
	for range maxRedirects + 1 {
		inAPI = inAPI && s.host.owns(target)
		if !inAPI && (!r.download || !s.host.mayDownloadFrom(target)) {
			return nil, failure(ci.BadReply, "the reply points away from the API, to "+target.Scheme+"://"+target.Host)
		}
		got, err := s.exchange(watch, r, target, inAPI)
		if err != nil {
			return nil, err
		}
		if got.status/100 == 2 || got.status == http.StatusNotModified && r.etag != "" {
			return got, nil
		}
		next, err := target.Parse(got.header.Get("Location"))
		if got.status/100 != 3 || err != nil || got.header.Get("Location") == "" {
			return nil, s.explain(got, inAPI)
		}
		got.discard()
		if inAPI && s.host.owns(next) && got.status != http.StatusFound && got.status != http.StatusSeeOther {
			s.noteMove(target, next)
		}
		target = next
	}
	return nil, failure(ci.BadReply, "too many redirects")
}

// exchange is one round trip. Only one within the API carries the token and counts against the quota.
func (s *session) exchange(watch *watch, r request, target *url.URL, inAPI bool) (*reply, error) {
	method := http.MethodGet
	if r.post {
		method = http.MethodPost
	}
	outgoing, err := s.host.api.NewRequest(method, target.String(), nil)
	if err != nil {
		return nil, failure(ci.BadReply, "an address is not a URL")
	}
	if !inAPI {
		outgoing.Header = http.Header{"User-Agent": {s.userAgent}}
		return watch.roundTrip(s.transport, outgoing, func(*http.Response) {})
	}
	if !s.token.absent() {
		outgoing.Header.Set("Authorization", "Bearer "+s.token.secret)
	}
	if r.accept != "" {
		outgoing.Header.Set("Accept", r.accept)
	}
	if r.etag != "" {
		outgoing.Header.Set("If-None-Match", r.etag)
	}
	budget := s.host.budget(s.token)
	if err := budget.admit(r.cost()); err != nil {
		return nil, err
	}
	return watch.roundTrip(s.transport, outgoing, func(response *http.Response) { budget.settle(r.cost(), response) })
}
