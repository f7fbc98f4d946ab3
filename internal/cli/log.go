package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/joblog"
	"github.com/ci-lsp/ci-lsp/internal/report"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

func logCommand(streams Streams) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "log [JOB]",
		Short: "Print the failing step of a job",
		Long:  "Print the failing step of a job, without timestamps.\n\nJOB is a job's id, its name or a part of the name. The default is the first failed job.",
		Args:  arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return printLog(cmd.Context(), streams, strings.Join(args, ""), full)
		},
		ValidArgsFunction: completeJobs,
	}
	cmd.Flags().BoolVar(&full, "full", false, "print the whole log")
	return cmd
}

func completeJobs(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if checkout, err := openCheckout(cmd.Context()); err == nil && len(args) == 0 {
		for _, job := range checkout.reporter.Offline(checkout.state).Jobs {
			names = append(names, safetext.Line(job.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func printLog(ctx context.Context, streams Streams, wanted string, full bool) error {
	checkout, err := openCheckout(ctx)
	if err != nil {
		return err
	}
	snapshot, err := checkout.snapshot(ctx, false, report.Options{})
	if err != nil {
		return err
	}
	if len(snapshot.Jobs) == 0 || snapshot.Stale {
		for _, problem := range snapshot.Problems {
			streams.tell(problem.Text)
		}
	}
	if len(snapshot.Jobs) == 0 {
		return exitNoVerdict
	}
	job, err := pickJob(snapshot.Jobs, wanted)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(streams.Out)
	var lines io.Writer = out
	if !full {
		steps, err := checkout.reporter.LogSteps(ctx, snapshot, job)
		if err != nil {
			return err
		}
		if step, ok := failingStep(job, steps); ok {
			streams.tell(fmt.Sprintf("The failing step of %q; --full prints the whole log.", fullName(job)))
			lines = &lineWindow{out: out, line: 1, first: step.FirstLine, last: step.LastLine}
		} else {
			streams.tell(fmt.Sprintf("No step of %q failed, so this is its whole log.", fullName(job)))
		}
	}
	if err := checkout.reporter.ReadLog(ctx, snapshot, job, func(log io.Reader) error { return joblog.Clean(lines, log) }); err != nil {
		return err
	}
	return out.Flush()
}

func fullName(job ci.Job) string {
	if job.Workflow == "" || job.Workflow == job.Name {
		return safetext.Line(job.Name)
	}
	return safetext.Line(job.Workflow + " / " + job.Name)
}

// pickJob tries ever looser matches. Among several it takes the only one that failed, and otherwise asks.
func pickJob(jobs []ci.Job, wanted string) (ci.Job, error) {
	failed := func(job ci.Job) bool { return job.State == ci.Failed }
	if wanted == "" {
		for _, superseded := range []bool{false, true} {
			for _, kind := range []ci.JobKind{ci.ActionsJob, ci.RunJob, ci.CheckJob, ci.StatusJob} {
				if found := keep(jobs, func(job ci.Job) bool { return failed(job) && job.Kind == kind && job.Superseded == superseded }); len(found) > 0 {
					return found[0], nil
				}
			}
		}
		return ci.Job{}, fmt.Errorf("no job has failed; name one of these:\n%s", jobList(jobs))
	}
	for _, matches := range []func(ci.Job) bool{
		func(job ci.Job) bool { return strconv.FormatInt(job.ID, 10) == wanted },
		func(job ci.Job) bool { return job.Name == wanted || fullName(job) == wanted },
		func(job ci.Job) bool {
			return strings.Contains(strings.ToLower(fullName(job)), strings.ToLower(wanted))
		},
	} {
		found := keep(jobs, matches)
		if len(keep(found, failed)) == 1 {
			found = keep(found, failed)
		}
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return ci.Job{}, fmt.Errorf("several jobs match %q; give the id of one:\n%s", wanted, jobList(found))
		}
	}
	return ci.Job{}, fmt.Errorf("no job matches %q; name one of these:\n%s", wanted, jobList(jobs))
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

func jobList(jobs []ci.Job) string {
	var lines []string
	for _, job := range jobs {
		lines = append(lines, fmt.Sprintf("  %d  %-9s %s", job.ID, job.State, fullName(job)))
	}
	return strings.Join(lines, "\n")
}

// failingStep passes over a step that was allowed to fail, where the job's own list of steps can tell.
func failingStep(job ci.Job, steps []joblog.Step) (joblog.Step, bool) {
	failed := keep(steps, func(step joblog.Step) bool { return step.Failed })
	if len(failed) == 0 && job.State != ci.Passed {
		failed = keep(steps, func(step joblog.Step) bool { return len(step.Telling) > 0 })
	}
	if len(failed) == 0 {
		return joblog.Step{}, false
	}
	if at := slices.IndexFunc(job.Steps, func(step ci.Step) bool { return step.State == ci.Failed }); at >= 0 {
		for _, step := range failed {
			if !step.EndedAt.Before(job.Steps[at].EndedAt) {
				return step, true
			}
		}
	}
	return failed[0], true
}

// lineWindow passes on the lines from first to last.
type lineWindow struct {
	out               io.Writer
	line, first, last int
}

func (w *lineWindow) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		if w.first <= w.line && w.line <= w.last {
			if _, err := w.out.Write(part); err != nil {
				return 0, err
			}
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			w.line++
		}
	}
	return len(text), nil
}
