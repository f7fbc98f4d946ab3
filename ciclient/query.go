package ciclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// query is something to read from the API, and to keep.
type query struct {
	// resource is the path and query below the repository: empty, or starting with a slash.
	resource string
	accept   string
	needs    permission
	// convert checks a page's body and reduces it to what is kept. GitHub's own JSON is never stored:
	// it is many times larger, and may hold signed URLs.
	convert func(body []byte, mediaType string) (page, error)
	// allPages follows the links to further pages.
	allPages bool
	// witness is a short resource that changes whenever a later page of a settled list does.
	witness string
	// storedAs names an answer that several resources give alike.
	storedAs string
	// immutable marks an answer that is the same for ever and for any token.
	immutable bool
}

// answer is a whole reply, as it is stored.
type answer struct {
	Pages []page
	// Witness is the version of the query's witness from just before the later pages were read.
	Witness string
}

type page struct {
	ETag  string
	Next  string
	Value []byte
	Items int
	// Unsettled is set when something on the page has yet to end.
	Unsettled bool
}

// version is empty if a change of the answer could go unnoticed.
func (a answer) version() string {
	var etags []string
	for _, p := range a.Pages {
		if p.ETag == "" {
			return ""
		}
		etags = append(etags, p.ETag)
	}
	return strings.Join(etags, " ")
}

func (a answer) settled() bool {
	return !slices.ContainsFunc(a.Pages, func(p page) bool { return p.Unsettled })
}

func (a answer) equal(other answer) bool {
	return a.Witness == other.Witness && slices.EqualFunc(a.Pages, other.Pages, func(p, q page) bool {
		return p.ETag == q.ETag && p.Next == q.Next && bytes.Equal(p.Value, q.Value)
	})
}

// confirmation says when GitHub last vouched for an answer. It is kept apart so that a 304 rewrites nothing large.
type confirmation struct {
	Mark string
	At   time.Time
}

// ask answers a query from the cache or from GitHub, as reuse says. The answer has at least one page, and must not be changed.
func (c *Client) ask(ctx context.Context, repo ci.Repo, reuse ci.Reuse, q query) (answer, error) {
	if q.immutable {
		if stored := c.loadAnswer(immutableKey(repo, q)); len(stored.Pages) > 0 {
			return stored, nil
		}
	}
	return withSession(ctx, c, repo, reuse, func(s *session) (answer, error) { return s.ask(ctx, q) })
}

func immutableKey(repo ci.Repo, q query) string {
	return cacheKey("immutable", repo.Key(), cmp.Or(q.storedAs, q.resource))
}

func (s *session) ask(ctx context.Context, q query) (answer, error) {
	name := cmp.Or(q.storedAs, q.resource)
	key := s.key("flight", fmt.Sprintf("%q %q %q %d %t", name, q.resource, s.reuse.Mark, s.reuse.For, s.reuse.Retry))
	return s.flights.share(ctx, key, func(ctx context.Context) (answer, error) {
		if q.immutable {
			return s.fetchImmutable(ctx, q)
		}
		return s.revalidate(ctx, q, name)
	})
}

func (s *session) fetchImmutable(ctx context.Context, q query) (fresh answer, err error) {
	err = s.unlessRefused(ctx, q.resource, q.needs, func() error {
		fresh, err = s.fetchPages(ctx, q, answer{}, false)
		return err
	})
	if err != nil {
		return answer{}, err
	}
	s.saveAnswer(immutableKey(s.repo, q), fresh)
	return fresh, nil
}

func (s *session) revalidate(ctx context.Context, q query, name string) (fresh answer, err error) {
	answerKey, confirmationKey := s.key("answer", name), s.key("confirmation", name)
	stored, confirmed := s.loadAnswer(answerKey), load[confirmation](s.store, confirmationKey)
	sameMark := len(stored.Pages) > 0 && !confirmed.At.IsZero() && confirmed.Mark == s.reuse.Mark
	if sameMark && s.now().Sub(confirmed.At).Abs() < s.reuse.For {
		return stored, nil
	}
	err = s.unlessRefused(ctx, q.resource, q.needs, func() error {
		fresh, err = s.fetchPages(ctx, q, stored, sameMark && !s.reuse.Retry)
		return err
	})
	if err != nil {
		if !confirmed.At.IsZero() && isRefusal(ci.CauseOf(err)) {
			s.store.Delete(confirmationKey)
		}
		return answer{}, err
	}
	changed := !fresh.equal(stored)
	if changed && !s.saveAnswer(answerKey, fresh) {
		// A confirmation would vouch for the older answer that is still there.
		s.store.Delete(confirmationKey)
	} else if changed || !sameMark || s.reuse.For > 0 {
		save(s.store, confirmationKey, confirmation{Mark: s.reuse.Mark, At: s.now()})
	}
	return fresh, nil
}

func (c *Client) loadAnswer(key string) answer {
	var stored answer
	if data, ok := c.store.Get(key); !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) != nil {
		return answer{}
	}
	return stored
}

// saveAnswer reports whether the answer can be read back, from the disk or from the store's memory.
func (c *Client) saveAnswer(key string, fresh answer) bool {
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(fresh) != nil {
		return false
	}
	return c.store.Put(key, data.Bytes()) == nil || c.loadAnswer(key).equal(fresh)
}
