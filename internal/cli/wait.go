package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

// maxFailedPolls is how many polls in a row may fail before --wait gives up.
const maxFailedPolls = 10

// wait polls until CI ends. It follows a new push of the branch, and not a switch to another.
func (c *checkout) wait(ctx context.Context, snapshot *ci.Snapshot, flags *checkFlags, progress *progress) (*ci.Snapshot, error) {
	defer progress.erase()
	for failures := 0; underWay(snapshot) && failures < maxFailedPolls; {
		progress.show(snapshot)
		select {
		case <-time.After(max(flags.interval, time.Until(snapshot.NotBefore))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if state, err := c.repo.State(ctx); err == nil && state.Key() == c.state.Key() {
			c.state = state
		}
		if snapshot = c.reporter.Refresh(ctx, c.state, flags.report); snapshot == nil {
			return nil, ctx.Err()
		}
		if failures++; !snapshot.Stale {
			failures = 0
		}
	}
	return snapshot, nil
}

// underWay leaves out another app's call for action, which no run will answer.
func underWay(snapshot *ci.Snapshot) bool {
	return snapshot.Active || snapshot.State == ci.Waiting && slices.ContainsFunc(snapshot.Jobs, func(job ci.Job) bool {
		return job.State == ci.Waiting && job.Kind != ci.CheckJob
	})
}

// progress redraws a list of jobs on a terminal, and elsewhere prints a line for each change.
type progress struct {
	out   io.Writer
	live  bool
	color bool
	// drawn counts the lines on the terminal, and printed holds those that a log already has.
	drawn   int
	printed map[string]bool
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, live: takesEscapes(out), color: takesColor(out), printed: map[string]bool{}}
}

var stateOrder = []ci.State{ci.Failed, ci.Running, ci.Waiting, ci.Cancelled, ci.Passed, ci.Skipped}

var stateColors = map[ci.State]string{ci.Failed: "31", ci.Running: "33", ci.Waiting: "33", ci.Passed: "32"}

func (p *progress) show(snapshot *ci.Snapshot) {
	jobs := slices.DeleteFunc(slices.Clone(snapshot.Jobs), func(job ci.Job) bool { return job.Superseded })
	slices.SortStableFunc(jobs, func(a, b ci.Job) int {
		return cmp.Compare(slices.Index(stateOrder, a.State), slices.Index(stateOrder, b.State))
	})
	heading, jobs := headline(snapshot, jobs)
	if p.live {
		p.redraw(heading, jobs)
		return
	}
	lines := []string{heading}
	for _, job := range jobs {
		lines = append(lines, jobLine(job))
	}
	for _, line := range lines {
		if !p.printed[line] {
			p.printed[line] = true
			_, _ = fmt.Fprintln(p.out, line)
		}
	}
}

// headline says what is being waited for, and which jobs to list under that.
func headline(snapshot *ci.Snapshot, jobs []ci.Job) (heading string, listed []ci.Job) {
	ended := 0
	for _, job := range jobs {
		if job.State.Ended() {
			ended++
		}
	}
	switch {
	case snapshot.Stale:
		return "Waiting for GitHub to answer.", jobs
	case ended < len(jobs):
		return fmt.Sprintf("Waiting for CI on %s: %d of %d jobs have ended.", ci.Short(snapshot.Target.Commit), ended, len(jobs)), jobs
	case slices.ContainsFunc(snapshot.Problems, func(problem ci.Problem) bool { return problem.Kind == ci.NoRun }):
		// The jobs are those of an earlier commit, and would pass for the new one's.
		return "Waiting for CI to start on the newest commit.", nil
	default:
		return "Waiting for CI to start its next job.", jobs
	}
}

func jobLine(job ci.Job) string {
	line := fmt.Sprintf("  %-9s %s", job.State, fullName(job))
	if at := slices.IndexFunc(job.Steps, func(step ci.Step) bool { return !step.State.Ended() }); at >= 0 && job.State == ci.Running {
		line += ": " + safetext.Line(job.Steps[at].Name)
	}
	return line
}

// redraw keeps within the terminal, since a line that wraps or scrolls away could not be erased.
func (p *progress) redraw(heading string, jobs []ci.Job) {
	height := 24
	if file, ok := p.out.(*os.File); ok {
		if _, rows, err := term.GetSize(int(file.Fd())); err == nil && rows > 3 {
			height = rows
		}
	}
	lines := []string{heading}
	for _, job := range jobs[:min(len(jobs), height-3)] {
		line := jobLine(job)
		if color := stateColors[job.State]; p.color && color != "" {
			line = strings.Replace(line, string(job.State), "\x1b["+color+"m"+string(job.State)+"\x1b[0m", 1)
		}
		lines = append(lines, line)
	}
	if more := len(jobs) + 1 - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	const noWrap, wrap = "\x1b[?7l", "\x1b[?7h"
	p.erase()
	_, _ = fmt.Fprint(p.out, noWrap, strings.Join(lines, "\n"), "\n", wrap)
	p.drawn = len(lines)
}

func (p *progress) erase() {
	if p.drawn > 0 {
		_, _ = fmt.Fprintf(p.out, "\x1b[%dA\x1b[J", p.drawn)
		p.drawn = 0
	}
}
