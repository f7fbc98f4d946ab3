package ciclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const maxDetailSize = 300

var (
	rateLimitWords = regexp.MustCompile(`(?i)rate[ -]limit|abuse[ -]`)
	urlQuery       = regexp.MustCompile(`(https?://[^\s?]*)\?\S*`)
)

// explain turns a reply that is no answer into an error.
func (s *session) explain(got *reply, inAPI bool) error {
	var said struct {
		Message          string `json:"message"`
		DocumentationURL string `json:"documentation_url"`
	}
	body := got.discard()
	status := strings.TrimSpace(fmt.Sprintf("%d %s", got.status, http.StatusText(got.status)))
	if !inAPI {
		return downloadFailure(got.status, status)
	}
	if json.Unmarshal(body, &said) != nil && !got.isWebPage() && rateLimitWords.Match(body) {
		said.Message = "rate limit exceeded"
	}
	detail := cmp.Or(s.safeDetail(said.Message), status)

	spent := got.header.Get("Retry-After") != "" || got.header.Get("X-RateLimit-Remaining") == "0"
	if got.status == http.StatusTooManyRequests ||
		got.status == http.StatusForbidden && (spent || rateLimitWords.MatchString(said.Message+" "+said.DocumentationURL)) {
		return s.host.budget(s.token).limited(got.header, detail)
	}
	cause := causeOfStatus(got.status)
	switch sso := got.header.Get("X-GitHub-SSO"); {
	case cause == ci.BadToken && s.token.absent():
		return failure(ci.NoToken, detail)
	case cause == ci.BadToken:
		return rejection(s.token)
	case cause == ci.ServerFault:
		return failure(cause, status)
	case isRefusal(cause) && strings.HasPrefix(sso, "required"):
		return &ci.ProviderError{Cause: ci.NeedsSSO, Detail: detail, URL: s.ssoURL(sso)}
	case cause == ci.Forbidden && got.isWebPage():
		// A proxy's refusal ends when the user signs in or changes network, so it must not stand for an hour.
		return webPage()
	}
	return failure(cause, detail)
}

func causeOfStatus(status int) ci.Cause {
	switch status {
	case http.StatusUnauthorized:
		return ci.BadToken
	case http.StatusForbidden, http.StatusUnavailableForLegalReasons:
		return ci.Forbidden
	// A commit that GitHub lacks is a 422, and any ref of an empty repository a 409.
	case http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusConflict:
		return ci.NotFound
	case http.StatusGone:
		return ci.Expired
	case http.StatusProxyAuthRequired, http.StatusRequestTimeout:
		return ci.NoNetwork
	}
	if status >= http.StatusInternalServerError {
		return ci.ServerFault
	}
	return ci.BadReply
}

// downloadFailure is for the host that stores logs and artifacts. Its 403 is a signed URL that ran out, and says nothing of the token.
func downloadFailure(status int, words string) error {
	cause := ci.ServerFault
	if status == http.StatusNotFound || status == http.StatusGone {
		cause = causeOfStatus(status)
	}
	return failure(cause, words+" from the download host")
}

// isRefusal is true of what will be the same if it is asked again soon.
func isRefusal(cause ci.Cause) bool {
	switch cause {
	case ci.Forbidden, ci.NotFound, ci.Expired, ci.NeedsSSO, ci.NoToken, ci.TooLarge:
		return true
	}
	return false
}

func (s *session) safeDetail(message string) string {
	message = urlQuery.ReplaceAllString(s.token.redact(message), "$1")
	return strings.ToValidUTF8(message[:min(len(message), maxDetailSize)], "")
}

// ssoURL reads a header such as "required; url=https://github.com/orgs/acme/sso?authorization_request=X".
func (s *session) ssoURL(header string) string {
	_, address, _ := strings.Cut(header, "url=")
	u, err := url.Parse(strings.TrimSpace(s.token.redact(address)))
	if err != nil || !s.host.mayDownloadFrom(u) {
		return ""
	}
	return u.String()
}
