package ciclient

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/google/go-github/v60/github"
	"golang.org/x/sync/semaphore"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	dotCom      = "github.com"
	apiVariable = "CI_LSP_API_URL"
)

// hostPattern keeps a name such as "evil.example/.ghe.com" from passing for GitHub's.
var hostPattern = regexp.MustCompile(`^[a-z0-9_]([a-z0-9._-]*[a-z0-9])?(:[0-9]+)?$`)

// host is one GitHub, and what this process knows of its access to it.
type host struct {
	client *Client
	name   string
	// api builds requests but never sends them: its limiter would hold back free requests,
	// and it knows nothing of a 429 or of other processes.
	api   *github.Client
	login *login
	// anonymousTurn is held while something that usually needs a token is asked for without one.
	anonymousTurn *semaphore.Weighted

	mu      sync.Mutex
	budgets map[string]*budget
}

// Knows reports whether the host is GitHub's or one that the user has named. It sends no request.
func (c *Client) Knows(hostName string) bool {
	if !hostPattern.MatchString(strings.ToLower(hostName)) {
		return false
	}
	name := auth.NormalizeHostname(hostName)
	if name == dotCom || auth.IsTenancy(name) {
		return true
	}
	named, _ := readGhHosts().Keys(nil)
	if api, err := url.Parse(strings.TrimSpace(os.Getenv(apiVariable))); err == nil && !isLoopback(api) {
		named = append(named, api.Hostname())
	}
	return slices.ContainsFunc(append(named, os.Getenv("GH_HOST")), func(other string) bool {
		return auth.NormalizeHostname(other) == name
	})
}

func (c *Client) host(hostName string) (*host, error) {
	if !c.Knows(hostName) {
		return nil, failure(ci.BadSetup, fmt.Sprintf(
			"%q is not a known GitHub host; log in with `gh auth login --hostname` or name it in GH_HOST", hostName))
	}
	name := auth.NormalizeHostname(hostName)
	c.mu.Lock()
	defer c.mu.Unlock()
	if h, ok := c.hosts[name]; ok {
		return h, nil
	}
	base, err := apiURL(name)
	if err != nil {
		return nil, err
	}
	api := github.NewClient(nil)
	api.BaseURL, api.UserAgent = base, c.userAgent
	c.hosts[name] = &host{
		client: c, name: name, api: api, login: newLogin(name, c.now),
		anonymousTurn: semaphore.NewWeighted(1), budgets: map[string]*budget{},
	}
	return c.hosts[name], nil
}

// apiURL ends in a slash.
func apiURL(hostName string) (*url.URL, error) {
	given := strings.TrimSpace(os.Getenv(apiVariable))
	switch {
	case given == "" && auth.IsEnterprise(hostName):
		return &url.URL{Scheme: "https", Host: hostName, Path: "/api/v3/"}, nil
	case given == "":
		return &url.URL{Scheme: "https", Host: "api." + hostName, Path: "/"}, nil
	}
	// The messages leave the value out, as it may hold a password.
	base, err := url.Parse(strings.TrimRight(given, "/") + "/")
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "https" && base.Scheme != "http":
		return nil, failure(ci.BadSetup, "CI_LSP_API_URL is not a URL such as https://HOST/api/v3")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, failure(ci.BadSetup, "CI_LSP_API_URL must have no user name, query or fragment")
	case base.Scheme == "http" && !isLoopback(base):
		return nil, failure(ci.BadSetup, "CI_LSP_API_URL must use https; plain http is for loopback only")
	}
	return base, nil
}

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || err == nil && address.IsLoopback()
}

// owns reports whether u is a repository's resource in this host's API. Nothing else gets the token,
// not even a download that the same server holds.
func (h *host) owns(u *url.URL) bool {
	base := h.api.BaseURL
	if u.User != nil || origin(u) != origin(base) {
		return false
	}
	cleaned := path.Clean(u.Path)
	return strings.HasPrefix(cleaned, base.Path+"repos/") || strings.HasPrefix(cleaned, base.Path+"repositories/")
}

func origin(u *url.URL) string {
	defaultPort := "443"
	if u.Scheme == "http" {
		defaultPort = "80"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), defaultPort)
}

// mayDownloadFrom allows plain http only where the API itself is on loopback.
func (h *host) mayDownloadFrom(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && isLoopback(u) && isLoopback(h.api.BaseURL)
}

// hostedByGitHub is true where logs, artifacts and alerts are known to need a token.
func (h *host) hostedByGitHub() bool {
	return !auth.IsEnterprise(h.name) && h.api.BaseURL.Host == "api."+h.name
}

func (h *host) budget(token token) *budget {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.budgets[token.id] == nil {
		h.budgets[token.id] = &budget{
			store:     h.client.store,
			now:       h.client.now,
			holdKey:   cacheKey("hold", h.api.BaseURL.String(), token.id),
			quotaKey:  cacheKey("quota", h.api.BaseURL.String(), token.id),
			anonymous: token.absent(),
		}
	}
	return h.budgets[token.id]
}
