package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// maxJobsInNotice is how many failed jobs a notice names.
const maxJobsInNotice = 3

// herald decides when a branch's verdict is news.
type herald struct {
	// heard is set once a refresh has ended for the branch, so that an old answer from the cache is never news.
	heard bool
	// verdict identifies the outcome last seen. It is empty before the first, and underWay while jobs run.
	verdict string
	// unseen is the outcome whose failure the user was told of because no file shows it.
	unseen string
}

const underWay = "under way"

// announce tells the user, in one notice, whatever has newly become true.
func (f *follower) announce() {
	var status Status
	var verdict Notice
	f.board.current(func() {
		status = f.board.status()
		verdict = f.herald.news(status, f.board.view)
	})
	problems := f.shared.crier.arisen(f.Worktree, f.snapshot, worthTelling(status))
	if notice := withProblems(verdict, problems); notice.Text != "" {
		f.shared.crier.tell(notice, f.shared.worktrees.Load() == 1)
	}
}

func worthTelling(status Status) []ci.Problem {
	if status.Has(ci.NotGitHub) {
		return nil
	}
	// After each push there is no run for a moment.
	return slices.DeleteFunc(slices.Clone(status.Problems), func(problem ci.Problem) bool {
		return problem.Kind == ci.NoRun && status.Snapshot.Active
	})
}

func withProblems(notice Notice, problems []ci.Problem) Notice {
	if len(problems) == 0 {
		return notice
	}
	severity := ci.Warning
	if problems[0].Kind == ci.NoRun {
		severity = ci.Notice
	}
	if notice.Text == "" {
		notice = Notice{Severity: severity, Text: "CI:"}
	} else if severity.Rank() < notice.Severity.Rank() {
		notice.Severity = severity
	}
	notice.Text += " " + problems[0].Text
	if len(problems) > 1 {
		notice.Text += fmt.Sprintf(" The status lists %s.", count(len(problems)-1, "more problem"))
	}
	return notice
}

// news is empty unless CI has just ended, or is red with no error for the editor to show.
func (h *herald) news(status Status, whole func() view.View) Notice {
	h.heard = true
	snapshot := status.Snapshot
	outcome, ended := outcomeOf(snapshot), false
	if !snapshot.Stale && snapshot.State != ci.Unknown {
		before := h.verdict
		if h.verdict = outcome; stillRuns(snapshot) {
			h.verdict = underWay
		}
		ended = before != "" && before != h.verdict && h.verdict != underWay && snapshot.State.Ended()
	}
	unseen := ""
	if snapshot.State == ci.Failed && status.Counts.Errors == 0 && (ended || h.unseen != outcome) {
		unseen = whatNoFileShows(whole())
	}
	if unseen != "" {
		h.unseen = outcome
	} else if !ended {
		return Notice{}
	}
	notice := Verdict(snapshot, status.Counts)
	notice.Text += unseen
	return notice
}

// stillRuns does not wait for an outside check once CI has failed, since some stay pending for days.
func stillRuns(snapshot *ci.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Jobs, func(job ci.Job) bool {
		return job.State == ci.Running && !job.Superseded && (job.RunID != 0 || snapshot.State != ci.Failed)
	})
}

// outcomeOf changes with the verdict and with each new run or attempt, but not as outside checks trickle in.
func outcomeOf(snapshot *ci.Snapshot) string {
	var attempts []string
	for _, job := range snapshot.Jobs {
		if job.RunID != 0 && !job.Superseded {
			attempts = append(attempts, fmt.Sprint(job.RunID, job.Attempt))
		}
	}
	slices.Sort(attempts)
	return fmt.Sprint(snapshot.State, snapshot.Target.Commit, slices.Compact(attempts))
}

var verdicts = map[ci.State]string{
	ci.Passed: "passed", ci.Failed: "failed", ci.Running: "is running", ci.Cancelled: "was cancelled",
	ci.Waiting: "is waiting for approval", ci.Skipped: "was skipped", ci.None: "has no run",
}

// Verdict sums up a snapshot in a sentence or two.
func Verdict(snapshot *ci.Snapshot, counts view.Counts) Notice {
	notice := Notice{Severity: ci.Notice, Text: "CI " + cmp.Or(verdicts[snapshot.State], "is unknown")}
	if target := snapshot.Target; target.Repo.Name != "" {
		notice.Text += fmt.Sprintf(" on %s (%s)", cmp.Or(target.Branch, ci.Short(target.Commit), "HEAD"), target.Repo.FullName())
	}
	if failed := failedJobs(snapshot); failed != "" {
		notice.Severity = ci.Warning
		notice.Text += ": " + failed
	}
	notice.Text += "."
	var marks []string
	for _, mark := range []struct {
		count int
		noun  string
	}{{counts.Errors, "error"}, {counts.Warnings, "warning"}, {counts.Hidden, "hidden finding"}} {
		if mark.count > 0 {
			marks = append(marks, count(mark.count, mark.noun))
		}
	}
	if len(marks) > 0 {
		notice.Text += " " + strings.Join(marks, ", ") + "."
	}
	return notice
}

func failedJobs(snapshot *ci.Snapshot) string {
	var names []string
	for _, job := range snapshot.Jobs {
		if job.State == ci.Failed && !job.Superseded {
			names = append(names, job.Name)
		}
	}
	if len(names) > maxJobsInNotice {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxJobsInNotice], ", "), len(names)-maxJobsInNotice)
	}
	return strings.Join(names, ", ")
}

// whatNoFileShows explains a failure with no error in any file. It is empty when the user has hidden
// or mended the errors, and so has seen them.
func whatNoFileShows(v view.View) string {
	for _, finding := range v.Findings {
		if finding.At.Placement == ci.Unplaced && finding.Severity == ci.Error {
			return fmt.Sprintf(" No file here fits the error: %.200s", safetext.Line(finding.Message))
		}
	}
	if slices.ContainsFunc(v.Snapshot.Findings, func(finding ci.Finding) bool { return finding.Severity == ci.Error }) {
		return ""
	}
	return " No file here shows an error; open the job's log or page."
}
