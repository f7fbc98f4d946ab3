package ciclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	// pageSize is the most that GitHub allows.
	pageSize = 100
	maxPages = 100
	// maxListSize bounds what is kept of all a list's pages together.
	maxListSize = 64 << 20
)

var nextLink = regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next\b`)

// fetchPages reads a whole answer, asking conditionally for each page that is stored.
// Routine is true for a poll in unchanged circumstances, which may take short cuts.
func (s *session) fetchPages(ctx context.Context, q query, stored answer, routine bool) (answer, error) {
	var fresh answer
	address, size := s.address(q.resource), 0
	for {
		var old page
		if number := len(fresh.Pages); number < len(stored.Pages) {
			old = stored.Pages[number]
		}
		if q.allPages && !routine && old.Items == pageSize && old.Next == "" {
			// A full last page keeps its ETag when the list grows, and a 304 need not carry the new link.
			old = page{}
		}
		current, err := s.fetchPage(ctx, q, address, old)
		if err != nil {
			return answer{}, laterPageFailure(err, len(fresh.Pages))
		}
		fresh.Pages = append(fresh.Pages, current)
		if !q.allPages || current.Next == "" {
			return fresh, nil
		}
		size += len(current.Value)
		if err := checkGrowth(fresh, size); err != nil {
			return answer{}, err
		}
		if len(fresh.Pages) == 1 && q.witness != "" {
			fresh.Witness = s.witness(ctx, q)
			unchanged := current.ETag != "" && current.ETag == old.ETag && fresh.Witness != "" && fresh.Witness == stored.Witness
			if routine && unchanged && stored.settled() {
				return stored, nil
			}
		}
		address = current.Next
	}
}

// laterPageFailure keeps a missing page from passing for a missing list, which would stand for an hour.
func laterPageFailure(err error, pagesRead int) error {
	if cause := ci.CauseOf(err); pagesRead > 0 && (cause == ci.NotFound || cause == ci.Expired) {
		return failure(ci.BadReply, fmt.Sprintf("page %d of a list is missing", pagesRead+1))
	}
	return err
}

func checkGrowth(list answer, size int) error {
	last := len(list.Pages) - 1
	switch {
	case slices.ContainsFunc(list.Pages[:last], func(p page) bool { return p.Next == list.Pages[last].Next }):
		return failure(ci.BadReply, "the pages of a list go round in a circle")
	case len(list.Pages) >= maxPages:
		return failure(ci.TooLarge, fmt.Sprintf("a list is over the limit of %d pages", maxPages))
	case size > maxListSize:
		return failure(ci.TooLarge, fmt.Sprintf("a list is over the limit of %d MB", maxListSize>>20))
	}
	return nil
}

// witness gives the present version of a query's witness, or nothing if it cannot be had.
func (s *session) witness(ctx context.Context, q query) string {
	always := *s
	always.reuse.For = 0
	seen, _ := always.ask(ctx, query{
		resource: q.witness,
		storedAs: "witness of " + q.resource,
		// A witness of one item is meant to be cut short.
		allPages: !strings.HasSuffix(q.witness, "per_page=1"),
		convert:  func(body []byte, _ string) (page, error) { return page{}, decodeJSON(body, &ignored{}) },
	})
	return seen.version()
}

func (s *session) fetchPage(ctx context.Context, q query, address string, old page) (page, error) {
	reply, err := s.send(ctx, request{url: address, accept: q.accept, etag: old.ETag})
	if err != nil {
		return page{}, err
	}
	defer reply.Close()
	current := old
	if reply.status != http.StatusNotModified {
		if current, err = readPage(reply, q); err != nil {
			return page{}, err
		}
	}
	if links := reply.header.Values("Link"); len(links) > 0 {
		current.Next, err = s.nextPage(address, links)
	}
	return current, err
}

func readPage(reply *reply, q query) (page, error) {
	if err := reply.check(); err != nil {
		return page{}, err
	}
	body, err := io.ReadAll(reply)
	if err != nil {
		return page{}, err
	}
	converted, err := q.convert(body, reply.mediaType())
	converted.ETag = reply.header.Get("ETag")
	return converted, err
}

func (s *session) nextPage(address string, links []string) (string, error) {
	match := nextLink.FindStringSubmatch(strings.Join(links, ","))
	if match == nil {
		return "", nil
	}
	next, err := url.Parse(address)
	if err == nil {
		next, err = next.Parse(match[1])
	}
	if err != nil || !s.host.owns(next) {
		return "", failure(ci.BadReply, "the link to a list's next page points away from the API")
	}
	return next.String(), nil
}
