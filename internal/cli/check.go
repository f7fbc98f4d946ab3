package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/render"
	"github.com/ci-lsp/ci-lsp/internal/report"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

type checkFlags struct {
	format   format
	offline  bool
	wait     bool
	interval time.Duration
	report   report.Options

	minSeverity string
	onlyNew     bool
	onlyChanged bool
	showHidden  bool
}

func checkCommand(streams Streams) *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "List what CI found on this branch",
		Long: "List what CI found on this branch, placed on the files as they are on disk.\n\n" +
			"The exit code is 0 when CI passed, 1 when a job failed, 8 while jobs still run or wait,\nand 2 when there is no verdict.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return check(cmd.Context(), streams, &flags) },
	}
	flags.format.addTo(cmd)
	set := cmd.Flags()
	set.BoolVar(&flags.offline, "offline", false, "answer from the cache alone")
	set.BoolVar(&flags.wait, "wait", false, "stay until CI ends, with progress on standard error")
	set.DurationVar(&flags.interval, "interval", 3*time.Second, "time between polls, with --wait")
	set.BoolVar(&flags.report.Everything, "all", false, "also download what the budget would leave out")
	set.BoolVar(&flags.report.NoLogs, "no-logs", false, "download no logs")
	set.BoolVar(&flags.report.NoArtifacts, "no-artifacts", false, "download no artifacts")
	set.StringVar(&flags.minSeverity, "min-severity", "", "hide findings below this `LEVEL`: error, warning or notice")
	set.BoolVar(&flags.onlyNew, "only-new", false, "hide findings that the base branch has too")
	set.BoolVar(&flags.onlyChanged, "only-changed", false, "keep to the files that this branch changed, and failed tests")
	set.BoolVar(&flags.showHidden, "show-hidden", false, "show what "+filter.FileName+" and dismissals hide")
	return cmd
}

func check(ctx context.Context, streams Streams, flags *checkFlags) error {
	hiding := filter.Filter{OnlyNew: flags.onlyNew}
	if err := flags.validate(&hiding); err != nil {
		return err
	}
	checkout, err := openCheckout(ctx)
	if err != nil {
		return err
	}
	snapshot, err := checkout.snapshot(ctx, flags.offline, flags.report)
	if err == nil && flags.wait {
		snapshot, err = checkout.wait(ctx, snapshot, flags, newProgress(streams.Err))
	}
	if err != nil {
		return err
	}
	shown := checkout.view(ctx, snapshot, hiding, flags)
	if len(snapshot.Jobs) == 0 && len(snapshot.Findings) == 0 && flags.format != "quickfix" {
		// With no result to show, the reason why is all that there is to say.
		for _, problem := range shown.Problems {
			streams.tell(problem)
		}
		if flags.format == "text" {
			return verdict(snapshot, flags.offline)
		}
	}
	if err := flags.format.write(streams, shown, render.Options{Dir: checkout.dir}); err != nil {
		return err
	}
	return verdict(snapshot, flags.offline)
}

func (f *checkFlags) validate(hiding *filter.Filter) (err error) {
	switch {
	case f.offline && f.wait:
		return errors.New("--wait needs the network, and --offline forbids it; drop one of them")
	case f.interval <= 0:
		return errors.New("--interval must be above zero, such as 10s")
	case f.minSeverity != "":
		hiding.MinSeverity, err = filter.ParseSeverity(f.minSeverity)
	}
	return err
}

// view adds the team's filters and the user's dismissals to those of the flags.
func (c *checkout) view(ctx context.Context, snapshot *ci.Snapshot, hiding filter.Filter, flags *checkFlags) view.View {
	var problems []string
	if !flags.showHidden {
		var mistake error
		if hiding.Rules, mistake = filter.Load(c.repo.Root()); mistake != nil {
			problems = append(problems, mistake.Error())
		}
		hiding.Dismissals = filter.OpenDismissals(c.store, c.repo.Root())
	}
	if flags.onlyChanged && len(snapshot.Findings) > 0 {
		if snapshot.BaseCommit == "" {
			problems = append(problems, "This branch has no known base, so --only-changed hides nothing.")
		} else if changed, err := c.repo.Changed(ctx, snapshot.BaseCommit); err != nil {
			problems = append(problems, fmt.Sprintf("--only-changed hides nothing: %v.", err))
		} else {
			hiding.Changed = filter.Set(changed)
		}
	}
	shown := view.Build(snapshot, view.Disk(ctx, c.repo, snapshot), hiding)
	shown.Problems = append(shown.Problems, problems...)
	return shown
}

// verdict takes the cache's word for a pass only when the user asked for the cache.
func verdict(snapshot *ci.Snapshot, offline bool) error {
	switch {
	case snapshot.State == ci.Failed:
		return exitFailed
	case snapshot.State == ci.Running || snapshot.State == ci.Waiting:
		return exitPending
	case snapshot.State == ci.Passed && (offline || !snapshot.Stale):
		return nil
	default:
		return exitNoVerdict
	}
}
