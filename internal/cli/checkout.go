package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ci-lsp/ci-lsp/cache"
	"github.com/ci-lsp/ci-lsp/ciclient"
	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/report"
)

// checkout is the worktree that holds the current folder, wired to GitHub and the cache.
type checkout struct {
	repo  *gitrepo.Repo
	state gitrepo.State
	// dir is the current folder, from the repository's root.
	dir      string
	store    *cache.Store
	client   *ciclient.Client
	reporter *report.Reporter
}

// openCheckout sends no request. Its error is a sentence for the user.
func openCheckout(ctx context.Context) (*checkout, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the current folder cannot be read (%w); change to a checkout", err)
	}
	c := &checkout{store: cache.Open("")}
	if c.repo, err = gitrepo.Open(ctx, here); err == nil {
		c.state, err = c.repo.State(ctx)
	}
	if err != nil {
		return nil, report.UserError(report.Unavailable(err).Problems[0].Text)
	}
	if resolved, err := filepath.EvalSymlinks(here); err == nil {
		dir, _ := filepath.Rel(c.repo.Root(), resolved)
		c.dir = filepath.ToSlash(dir)
	}
	c.client = ciclient.New(ciclient.Options{Store: c.store, UserAgent: "ci-lsp/" + versionNumber()})
	c.reporter = report.New(c.repo, c.client, c.store)
	return c, nil
}

// snapshot asks GitHub on the user's behalf, or only the cache. It fails where not even the repository is known.
func (c *checkout) snapshot(ctx context.Context, offline bool, options report.Options) (*ci.Snapshot, error) {
	var snapshot *ci.Snapshot
	if offline {
		snapshot = c.reporter.Offline(c.state)
	} else {
		options.Asked = true
		snapshot = c.reporter.Refresh(ctx, c.state, options)
	}
	if snapshot == nil {
		return nil, ctx.Err()
	}
	if snapshot.Target.Repo.IsZero() {
		return nil, report.UserError(snapshot.Problems[0].Text)
	}
	return snapshot, nil
}
