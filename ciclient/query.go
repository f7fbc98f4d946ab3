package ciclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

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

func (a answer) digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", a.Witness)
	for _, p := range a.Pages {
		fmt.Fprintf(sum, "%q %q %d", p.ETag, p.Next, len(p.Value))
		sum.Write(p.Value)
	}
	return hex.EncodeToString(sum.Sum(nil))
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
	stored, confirmed := s.loadAnswer(answerKey), load[confirmations](s.store, confirmationKey)
	storedDigest := stored.digest()
	if confirmed.Digest != storedDigest {
		confirmed = confirmations{}
	}
	if confirmed.vouchFor(s.reuse, s.now()) {
		return stored, nil
	}
	sameMark := confirmed.index(s.reuse.Mark) >= 0
	err = s.unlessRefused(ctx, q.resource, q.needs, func() error {
		fresh, err = s.fetchPages(ctx, q, stored, sameMark && !s.reuse.Retry)
		return err
	})
	if err != nil {
		if confirmed.Digest != "" && isRefusal(ci.CauseOf(err)) {
			s.store.Delete(confirmationKey)
		}
		return answer{}, err
	}
	digest := fresh.digest()
	if digest != storedDigest {
		s.saveAnswer(answerKey, fresh)
	}
	if digest != storedDigest || !sameMark || s.reuse.For > 0 {
		save(s.store, confirmationKey, confirmed.with(digest, s.reuse.Mark, s.now()))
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

func (c *Client) saveAnswer(key string, fresh answer) {
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(fresh) == nil {
		_ = c.store.Put(key, data.Bytes())
	}
}
