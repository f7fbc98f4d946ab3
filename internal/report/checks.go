package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// otherChecks takes the newest check of each app and name. That includes the checks that a
// workflow makes through the API, which belong to Actions but to no job.
func (r *refresh) otherChecks(ctx context.Context, runs []chosenRun) []entry {
	checks, err := r.checks(ctx, r.place.Repo, r.place.Commit)
	switch {
	case ci.CauseOf(err) == ci.Forbidden:
		r.problems.add(checksForbidden)
	case err != nil && (len(runs) > 0 || !refused(err)):
		r.missing(ctx, "The commit's checks", err)
	}
	return newestChecks(r.place.Commit, checks, r.madeByAPI(ctx, runs, checks))
}

// newestChecks leaves out Actions' checks, but for those that madeBy gives a run.
func newestChecks(commit string, checks []ci.Check, madeBy map[int64]ci.Run) []entry {
	newest := map[string]ci.Check{}
	for _, check := range checks {
		key := fmt.Sprint(check.AppID, " ", check.Workflow, " ", check.Name)
		if (!check.OfActions || madeBy[check.ID].ID != 0) && check.ID > newest[key].ID {
			newest[key] = check
		}
	}
	var entries []entry
	for _, check := range newest {
		job := entry{Job: check.Job}
		job.Commit, job.CheckID = commit, check.ID
		job.RunID, job.Event = madeBy[check.ID].ID, madeBy[check.ID].Event
		if check.Annotations > 0 {
			job.Check = check
		}
		entries = append(entries, job)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return entries
}

// madeByAPI tells such a check from a job's own. GitHub files it in any of the commit's Actions suites.
func (r *refresh) madeByAPI(ctx context.Context, runs []chosenRun, checks []ci.Check) map[int64]ci.Run {
	ofJobs, suites := map[int64]bool{}, map[int64]ci.Run{}
	for _, chosen := range runs {
		for _, run := range append([]ci.Run{chosen.Run}, chosen.earlier...) {
			if run.Commit != r.place.Commit {
				continue
			}
			jobs, err := r.jobsOf(ctx, r.place.Repo, run)
			if err == nil && len(jobs) > 0 && run.SuiteID != 0 {
				suites[run.SuiteID] = run
			}
			for _, job := range jobs {
				ofJobs[job.ID], ofJobs[job.CheckID] = true, true
			}
		}
	}
	madeBy := map[int64]ci.Run{}
	for _, check := range checks {
		if run, ours := suites[check.SuiteID]; ours && !ofJobs[check.ID] && !strings.Contains(check.URL, "/job/") {
			madeBy[check.ID] = run
		}
	}
	return madeBy
}

func (r *refresh) commitStatuses(ctx context.Context) []entry {
	statuses, err := r.statuses(ctx, r.place.Repo, r.place.Commit)
	switch {
	case ci.CauseOf(err) == ci.Forbidden:
		r.problems.add(statusesForbidden)
	case err != nil && !refused(err):
		r.missing(ctx, "The commit's statuses", err)
	}
	var entries []entry
	for _, status := range statuses {
		status.Commit = r.place.Commit
		entries = append(entries, entry{Job: status})
	}
	return entries
}
