package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/report"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

func doctorCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Explain each step from this folder to its findings",
		Long:  "Explain each step from this folder to its findings, and what to do about the first that fails.\n\nThe exit code is 0 when every step works, whatever CI says, and 2 when one does not.",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			chart := &chart{out: streams.Out, color: takesColor(streams.Out)}
			if err := chart.examine(cmd.Context()); err != nil || !chart.ailing {
				return err
			}
			return exitNoVerdict
		},
	}
}

// chart prints doctor's steps.
type chart struct {
	mu     sync.Mutex
	out    io.Writer
	color  bool
	ailing bool
}

func (c *chart) print(mark, color, step, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark = fmt.Sprintf("%-4s", mark)
	if c.color {
		mark = "\x1b[" + color + "m" + mark + "\x1b[0m"
	}
	_, _ = fmt.Fprintf(c.out, "%s  %-12s  %s\n", mark, step, safetext.Line(text))
}

func (c *chart) ok(step, text string)   { c.print("ok", "32", step, text) }
func (c *chart) note(step, text string) { c.print("note", "33", step, text) }

func (c *chart) fail(step, text string) {
	c.ailing = true
	c.print("FAIL", "31", step, text)
}

func (c *chart) examine(ctx context.Context) error {
	c.ok("version", versionLine())
	checkout, err := openCheckout(ctx)
	if err != nil {
		c.fail("repository", err.Error())
		return nil
	}
	c.describeGit(checkout)
	local := checkout.reporter.Offline(checkout.state)
	host := local.Target.Repo.Host
	if host == "" {
		c.fail("remote", local.Problems[0].Text)
		return nil
	}
	if access := checkout.client.Access(ctx, host); access.TokenSource == "" {
		c.note("token", "none, so only public repositories can be read at "+access.APIURL)
	} else {
		c.ok("token", fmt.Sprintf("from %s, sent only to %s", access.TokenSource, access.APIURL))
	}
	snapshot, err := checkout.snapshot(ctx, false, report.Options{Trace: c.ok})
	if err != nil {
		return err
	}
	c.describeAnswer(snapshot)
	c.describeQuota(checkout.client.Access(ctx, host))
	if _, mistake := filter.Load(checkout.repo.Root()); mistake != nil {
		c.fail("filters", mistake.Error())
	}
	if err := checkout.store.Put("doctor", nil); err != nil {
		c.fail("cache", fmt.Sprintf("%v; free the disk or set CI_LSP_CACHE_DIR.", err))
	} else {
		c.ok("cache", checkout.store.Dir())
	}
	return nil
}

func (c *chart) describeGit(checkout *checkout) {
	state := checkout.state
	on := "on the branch " + state.Branch
	if state.Branch == "" {
		on = "detached"
	}
	if state.Rebasing {
		on += ", held as it was before the rebase in progress"
	}
	c.ok("repository", fmt.Sprintf("%s, %s, at %s", checkout.repo.Root(), on, cmp.Or(ci.Short(state.Head), "no commit")))
	for _, remote := range state.Remotes {
		text := fmt.Sprintf("%s is %s on %s", remote.Name, remote.Repo.FullName(), remote.Repo.Host)
		if remote.Alias != "" {
			text += ", by the SSH alias " + remote.Alias
		}
		if !remote.PushRepo.Is(remote.Repo) {
			text += ", and pushes to " + remote.PushRepo.FullName()
		}
		if checkout.client.Knows(remote.Repo.Host) || remote.Alias != "" && checkout.client.Knows(remote.Alias) {
			c.ok("remote", text)
		} else {
			c.note("remote", text+", a host that is sent nothing until gh or GH_HOST names it")
		}
	}
}

func (c *chart) describeAnswer(snapshot *ci.Snapshot) {
	answered := !snapshot.Stale && !snapshot.FetchedAt.IsZero()
	if answered && !slices.ContainsFunc(snapshot.Problems, func(problem ci.Problem) bool { return problem.Kind == ci.Unreachable || problem.Kind == ci.Denied }) {
		c.ok("permissions", "nothing that was asked of "+snapshot.Target.Repo.FullName()+" was refused")
	}
	for _, problem := range snapshot.Problems {
		switch {
		case problem.Kind == ci.Denied:
			c.note("permissions", problem.Text)
		case problem.Kind == ci.NeedsToken && answered:
			c.note("token", problem.Text)
		case problem.Kind == ci.NeedsToken:
			c.fail("token", problem.Text)
		case problem.Kind == ci.Unreachable:
			c.fail("GitHub", problem.Text)
		case problem.Kind == ci.NoRun && len(snapshot.Jobs) == 0:
			c.fail("runs", problem.Text)
		default:
			c.note("findings", problem.Text)
		}
	}
	if len(snapshot.Jobs) == 0 {
		return
	}
	counts := map[ci.State]int{}
	for _, job := range keep(snapshot.Jobs, func(job ci.Job) bool { return !job.Superseded }) {
		counts[job.State]++
	}
	var jobs []string
	for _, state := range keep(stateOrder, func(state ci.State) bool { return counts[state] > 0 }) {
		jobs = append(jobs, fmt.Sprint(counts[state], " ", state))
	}
	summary := fmt.Sprintf("%d, and the state is %s (jobs: %s)", len(snapshot.Findings), snapshot.State, strings.Join(jobs, ", "))
	if snapshot.Stale {
		c.note("findings", summary+", from the cache")
	} else {
		c.ok("findings", summary)
	}
}

func (c *chart) describeQuota(access ci.Access) {
	if access.Limit > 0 {
		c.ok("quota", fmt.Sprintf("%d of %d requests left until %s", access.Remaining, access.Limit, access.Reset.Local().Format("15:04")))
	} else {
		c.note("quota", "no reply has told it")
	}
}
