package ciclient

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
	"golang.org/x/sync/errgroup"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// repoJSON stands in for go-github's Repository, which fails on a custom property that is a list.
type repoJSON struct {
	FullName string `json:"full_name"`
	Name     string `json:"name"`
	Owner    struct {
		Login string `json:"login"`
	} `json:"owner"`
	Parent        *repoJSON `json:"parent"`
	DefaultBranch string    `json:"default_branch"`
}

// on gives the repository's name on a host, or the zero value if there is none.
func (r *repoJSON) on(hostName string) ci.Repo {
	if r == nil {
		return ci.Repo{}
	}
	owner, name, ok := strings.Cut(r.FullName, "/")
	if !ok {
		owner, name = r.Owner.Login, r.Name
	}
	if owner == "" || name == "" {
		return ci.Repo{}
	}
	return ci.Repo{Host: hostName, Owner: owner, Name: name}
}

// Repository gives a repository's present name, parent and default branch.
// Its reply changes with every star and push, so do not poll it.
func (c *Client) Repository(ctx context.Context, repo ci.Repo, reuse ci.Reuse) (ci.RepoInfo, error) {
	return askObject(ctx, c, repo, reuse, query{}, func(r *repoJSON) (ci.RepoInfo, bool) {
		info := ci.RepoInfo{Repo: cmp.Or(r.on(repo.Host), repo), Parent: r.Parent.on(repo.Host), DefaultBranch: r.DefaultBranch}
		return info, r.FullName != "" || r.Name != "" || r.DefaultBranch != ""
	})
}

// BranchTip gives the commit that a branch points to.
func (c *Client) BranchTip(ctx context.Context, repo ci.Repo, branch string, reuse ci.Reuse) (string, error) {
	escaped, err := escapePath(branch)
	if err != nil {
		return "", err
	}
	tip, err := askObject(ctx, c, repo, reuse, query{resource: "/git/ref/heads/" + escaped}, func(ref *github.Reference) (string, bool) {
		return ref.GetObject().GetSHA(), isCommitID(ref.GetObject().GetSHA())
	})
	if ci.CauseOf(err) != ci.NotFound {
		return tip, err
	}
	// A gateway may pass on only a part of the API. This form is the large one: it has the commit's patches.
	tip, otherErr := askObject(ctx, c, repo, reuse, query{resource: "/commits/heads/" + escaped}, func(commit *commitJSON) (string, bool) {
		return commit.SHA, isCommitID(commit.SHA)
	})
	if isRefusal(ci.CauseOf(otherErr)) {
		return "", err
	}
	return tip, otherErr
}

type pullJSON struct {
	Number         int               `json:"number"`
	State          string            `json:"state"`
	Head           pullSideJSON      `json:"head"`
	Base           pullSideJSON      `json:"base"`
	MergeCommit    string            `json:"merge_commit_sha"`
	Mergeable      *bool             `json:"mergeable"`
	MergeableState string            `json:"mergeable_state"`
	CreatedAt      *github.Timestamp `json:"created_at"`
}

type pullSideJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   string    `json:"sha"`
	Repo  *repoJSON `json:"repo"`
}

func (p *pullJSON) convert(hostName string) (ci.PullRequest, bool) {
	return ci.PullRequest{
		Number:      p.Number,
		Open:        p.State != "closed",
		Head:        p.Head.Repo.on(hostName),
		HeadBranch:  p.Head.Ref,
		HeadCommit:  p.Head.SHA,
		BaseBranch:  p.Base.Ref,
		BaseCommit:  p.Base.SHA,
		MergeCommit: p.MergeCommit,
		CreatedAt:   timeOf(p.CreatedAt),
		Conflicted:  p.Mergeable != nil && !*p.Mergeable || p.MergeableState == "dirty",
		Undecided:   p.Mergeable == nil && p.MergeableState == "unknown",
	}, p.Number > 0
}

// listedPull is a pull request with what it takes to tell whose branch it is from.
type listedPull struct {
	ci.PullRequest
	Base  ci.Repo
	Label string
}

func (p listedPull) isFrom(base, head ci.Repo, branch string) bool {
	switch {
	case !p.Open || p.HeadBranch != branch:
		return false
	case p.Head.IsZero():
		return strings.EqualFold(p.Label, head.Owner+":"+branch)
	}
	// The second test still holds after the repository has been renamed.
	return p.Head.Is(head) || head.Is(base) && p.Head.Is(p.Base)
}

// PullRequests lists base's open pull requests from one branch of head, without those of other forks.
func (c *Client) PullRequests(ctx context.Context, base, head ci.Repo, branch string, reuse ci.Reuse) ([]ci.PullRequest, error) {
	listed, err := list[pullJSON, listedPull]{
		query: query{resource: "/pulls?state=open&head=" + url.QueryEscape(head.Owner+":"+branch)},
		id:    func(p listedPull) int64 { return int64(p.Number) },
		convert: func(p *pullJSON) (listedPull, bool) {
			pull, ok := p.convert(base.Host)
			return listedPull{pull, p.Base.Repo.on(base.Host), p.Head.Label}, ok
		},
	}.all(ctx, c, base, reuse)
	var pulls []ci.PullRequest
	for _, p := range listed {
		if p.isFrom(base, head, branch) {
			p.Head = cmp.Or(p.Head, head)
			pulls = append(pulls, p.PullRequest)
		}
	}
	return pulls, err
}

// PullRequest gives one pull request, open or not.
func (c *Client) PullRequest(ctx context.Context, repo ci.Repo, number int, reuse ci.Reuse) (ci.PullRequest, error) {
	return askObject(ctx, c, repo, reuse, query{resource: fmt.Sprintf("/pulls/%d", number)}, func(p *pullJSON) (ci.PullRequest, bool) {
		return p.convert(repo.Host)
	})
}

// RequiredChecks names the checks that a branch's protection and rules ask for, sorted.
// What the token may not read counts as asking for none.
func (c *Client) RequiredChecks(ctx context.Context, repo ci.Repo, branch string, reuse ci.Reuse) ([]string, error) {
	escaped, err := escapePath(branch)
	if err != nil {
		return nil, err
	}
	var byProtection []string
	var byRule [][]string
	var group errgroup.Group
	group.Go(func() (err error) {
		byProtection, err = askObject(ctx, c, repo, reuse, query{resource: "/branches/" + escaped}, (*branchJSON).required)
		return unlessRefusal(err)
	})
	group.Go(func() (err error) {
		rules := list[ruleJSON, []string]{query: query{resource: "/rules/branches/" + escaped}, convert: (*ruleJSON).required}
		byRule, err = rules.all(ctx, c, repo, reuse)
		return unlessRefusal(err)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	names := slices.Concat(append(byRule, byProtection)...)
	slices.Sort(names)
	return slices.Compact(names), nil
}

func unlessRefusal(err error) error {
	if isRefusal(ci.CauseOf(err)) {
		return nil
	}
	return err
}

type requiredJSON []struct {
	Context string `json:"context"`
}

func (checks requiredJSON) names() (names []string) {
	for _, check := range checks {
		names = append(names, check.Context)
	}
	return names
}

type branchJSON struct {
	Name       string   `json:"name"`
	Commit     *ignored `json:"commit"`
	Protection *struct {
		Required struct {
			Enforcement string       `json:"enforcement_level"`
			Contexts    []string     `json:"contexts"`
			Checks      requiredJSON `json:"checks"`
		} `json:"required_status_checks"`
	} `json:"protection"`
}

func (b *branchJSON) required() ([]string, bool) {
	if b.Protection == nil || b.Protection.Required.Enforcement == "off" {
		return nil, b.Name != "" || b.Commit != nil || b.Protection != nil
	}
	return append(b.Protection.Required.Checks.names(), b.Protection.Required.Contexts...), true
}

// ruleJSON stands in for go-github's RepositoryRule, which fails on a type of rule that it does not know.
type ruleJSON struct {
	Parameters struct {
		Required requiredJSON `json:"required_status_checks"`
	} `json:"parameters"`
}

func (r *ruleJSON) required() ([]string, bool) { return r.Parameters.Required.names(), true }
