package ciclient

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// moveStands is how long a renamed repository's new address is used. The old name may be given to another.
const moveStands = 24 * time.Hour

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// session is one call's access to one repository, with one token.
type session struct {
	*Client
	host  *host
	repo  ci.Repo
	token token
	reuse ci.Reuse
	// asked is when the user asked for a retry, and is zero if they did not.
	asked time.Time
}

// withSession runs work, and once more if its token was rejected and gh then had another.
func withSession[T any](ctx context.Context, c *Client, repo ci.Repo, reuse ci.Reuse, work func(*session) (T, error)) (T, error) {
	var zero T
	s, err := c.newSession(ctx, repo, reuse)
	if err != nil {
		return zero, err
	}
	result, err := work(s)
	if ci.CauseOf(err) == ci.BadToken {
		if renewed, _ := s.host.login.current(ctx, time.Time{}); !renewed.absent() && renewed.id != s.token.id {
			again := *s
			again.token = renewed
			result, err = work(&again)
		}
	}
	if err != nil && ctx.Err() != nil {
		return zero, ctx.Err()
	}
	return result, err
}

func (c *Client) newSession(ctx context.Context, repo ci.Repo, reuse ci.Reuse) (*session, error) {
	h, err := c.host(repo.Host)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{repo.Owner, repo.Name} {
		if !namePattern.MatchString(name) || name == "." || name == ".." {
			return nil, failure(ci.NotFound, fmt.Sprintf("%q is not the name of a GitHub repository", repo.FullName()))
		}
	}
	s := &session{Client: c, host: h, repo: repo, reuse: reuse}
	if reuse.Retry {
		s.asked = cmp.Or(reuse.AskedAt, c.now())
	}
	s.token, err = h.login.current(ctx, s.asked)
	return s, err
}

// key names a record of this API, repository and token. An ETag is good for one token only.
func (s *session) key(kind, name string) string {
	return cacheKey(kind, s.host.api.BaseURL.String(), s.repo.Key(), s.token.id, name)
}

// move is where a renamed repository now answers.
type move struct {
	To string
	At time.Time
}

// address is the URL of a resource of the repository. The resource is empty or starts with a slash.
func (s *session) address(resource string) string {
	if moved := load[move](s.store, s.key("move", "")); moved.To != "" && s.now().Sub(moved.At).Abs() < moveStands {
		return moved.To + resource
	}
	return s.host.api.BaseURL.String() + "repos/" + s.repo.FullName() + resource
}

// noteMove remembers a redirect that changed only the repository, so that later polls skip it and stay free.
func (s *session) noteMove(from, to *url.URL) {
	_, oldResource := s.splitAddress(from)
	repository, resource := s.splitAddress(to)
	if resource == oldResource {
		save(s.store, s.key("move", ""), move{To: s.host.api.BaseURL.String() + repository, At: s.now()})
	}
}

// splitAddress parts an address that the host owns after "repos/OWNER/NAME" or "repositories/ID".
func (s *session) splitAddress(u *url.URL) (repository, resource string) {
	segments := strings.Split(strings.TrimPrefix(u.EscapedPath(), s.host.api.BaseURL.EscapedPath()), "/")
	length := 2
	if segments[0] == "repos" {
		length = 3
	}
	length = min(length, len(segments))
	return strings.Join(segments[:length], "/"), strings.Join(segments[length:], "/")
}

// escapePath escapes a path, a branch or a commit for a URL, and refuses one that could lead to another resource.
func escapePath(name string) (string, error) {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "\\\x00") {
			return "", failure(ci.NotFound, fmt.Sprintf("%q names nothing in a repository", name))
		}
		segments[i] = strings.ReplaceAll(url.PathEscape(segment), "+", "%2B")
	}
	return strings.Join(segments, "/"), nil
}
