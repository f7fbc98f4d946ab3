package server

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

var unsafeInLink = strings.NewReplacer(
	" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `"`, "%22", `\`, "%5C", "`", "%60", "|", "%7C",
)

// httpsURL spells an https address so that it cannot leave a Markdown link. Any other address is refused.
func httpsURL(address string) (string, bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return "", false
	}
	return unsafeInLink.Replace(parsed.String()), true
}

// ownPage is the address if it is a web page on the repository's own host, and is otherwise empty.
func ownPage(snapshot *ci.Snapshot, address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.User != nil {
		return ""
	}
	host := url.URL{Host: snapshot.Target.Repo.Host}
	if host.Host == "" || !strings.EqualFold(parsed.Hostname(), host.Hostname()) {
		return ""
	}
	return unsafeInLink.Replace(parsed.String())
}

// pageOfJob is a job's page, if it may be opened. Only an outside check has its page on another host.
func pageOfJob(snapshot *ci.Snapshot, job ci.Job) string {
	if address, ok := httpsURL(job.URL); ok && (job.Kind == ci.CheckJob || job.Kind == ci.StatusJob) {
		return address
	}
	return ownPage(snapshot, job.URL)
}

// pageOfTarget is where GitHub lists the checks of a pull request or a commit.
func pageOfTarget(target ci.Target) string {
	page := url.URL{Scheme: "https", Host: target.Repo.Host, Path: "/" + target.Repo.FullName()}
	switch {
	case target.Repo.IsZero():
		return ""
	case target.PullRequest != 0:
		return page.JoinPath("pull", strconv.Itoa(target.PullRequest), "checks").String()
	case target.Commit != "":
		return page.JoinPath("commit", target.Commit, "checks").String()
	}
	return page.JoinPath("actions").String()
}
