package ciclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// runsResource leaves out each run's pull requests, which change whenever their base branch moves.
const runsResource = "/actions/runs?exclude_pull_requests=true"

var workflowFile = regexp.MustCompile(`^(.*?\.ya?ml)@`)

type runJSON struct {
	github.WorkflowRun
	Path string `json:"path"`
	// HeadRepository is null for a deleted fork, which is not the same as absent.
	HeadRepository json.RawMessage `json:"head_repository"`
	Repository     *repoJSON       `json:"repository"`
	HeadCommit     ignored         `json:"head_commit"`
	PullRequests   ignored         `json:"pull_requests"`
}

func (r *runJSON) convert(repo ci.Repo) (ci.Run, bool) {
	var head *repoJSON
	// The repository's own branches keep the name that was asked for, which may be from before a rename.
	if json.Unmarshal(r.HeadRepository, &head) == nil && (head == nil || !head.on(repo.Host).Is(r.Repository.on(repo.Host))) {
		repo = head.on(repo.Host)
	}
	return ci.Run{
		ID:             r.GetID(),
		WorkflowID:     r.GetWorkflowID(),
		SuiteID:        r.GetCheckSuiteID(),
		Attempt:        max(1, r.GetRunAttempt()),
		Workflow:       r.GetName(),
		Path:           workflowPath(r.Path),
		Event:          r.GetEvent(),
		Branch:         r.GetHeadBranch(),
		Commit:         r.GetHeadSHA(),
		Head:           repo,
		State:          stateOf(r.GetStatus(), r.GetConclusion()),
		StartupFailure: r.GetConclusion() == "startup_failure",
		URL:            r.GetHTMLURL(),
		CreatedAt:      timeOf(r.CreatedAt),
		StartedAt:      timeOf(cmp.Or(r.RunStartedAt, r.CreatedAt)),
		UpdatedAt:      timeOf(r.UpdatedAt),
	}, r.GetID() != 0
}

func workflowPath(given string) string {
	if match := workflowFile.FindStringSubmatch(given); match != nil {
		given = match[1]
	}
	if extension := path.Ext(given); strings.HasPrefix(given, "dynamic/") || extension != ".yml" && extension != ".yaml" {
		return ""
	}
	return given
}

func runList(repo ci.Repo, q query) list[runJSON, ci.Run] {
	return list[runJSON, ci.Run]{
		query:   q,
		field:   "workflow_runs",
		convert: func(r *runJSON) (ci.Run, bool) { return r.convert(repo) },
		id:      func(run ci.Run) int64 { return run.ID },
		state:   func(run ci.Run) ci.State { return run.State },
	}
}

// RunsOfCommit lists the workflow runs of a commit, which must be given in full.
func (c *Client) RunsOfCommit(ctx context.Context, repo ci.Repo, commit string, reuse ci.Reuse) ([]ci.Run, error) {
	escaped, err := escapePath(commit)
	if err != nil {
		return nil, err
	}
	q := query{resource: runsResource + "&head_sha=" + url.QueryEscape(commit), witness: suitesResource(escaped)}
	return runList(repo, q).all(ctx, c, repo, reuse)
}

// RunsOfBranch gives one page, counted from 1, of the runs of every branch of that name, newest first.
func (c *Client) RunsOfBranch(ctx context.Context, repo ci.Repo, branch string, page int, reuse ci.Reuse) (runs []ci.Run, more bool, err error) {
	resource := runsResource + "&branch=" + url.QueryEscape(branch)
	if page > 1 {
		resource += fmt.Sprintf("&page=%d", page)
	}
	return runList(repo, query{resource: resource}).read(ctx, c, repo, reuse)
}

// WorkflowActive is false for a workflow that has been deleted or disabled.
func (c *Client) WorkflowActive(ctx context.Context, repo ci.Repo, workflowID int64, reuse ci.Reuse) (bool, error) {
	q := query{resource: fmt.Sprintf("/actions/workflows/%d", workflowID)}
	return askObject(ctx, c, repo, reuse, q, func(w *github.Workflow) (bool, bool) {
		return cmp.Or(w.GetState(), "active") == "active", w.ID != nil || w.State != nil
	})
}

// Jobs lists the jobs of all a run's attempts, with the run's workflow, path, event and commit filled in.
func (c *Client) Jobs(ctx context.Context, repo ci.Repo, run ci.Run, reuse ci.Reuse) ([]ci.Job, error) {
	resource := fmt.Sprintf("/actions/runs/%d/jobs", run.ID)
	if run.Attempt > 1 {
		resource += "?filter=all"
	}
	jobs, err := list[github.WorkflowJob, ci.Job]{
		query:   query{resource: resource},
		field:   "jobs",
		convert: convertJob,
		id:      func(job ci.Job) int64 { return job.ID },
	}.all(ctx, c, repo, reuse)
	for i := range jobs {
		job := &jobs[i]
		job.RunID, job.WorkflowPath, job.Event = run.ID, run.Path, run.Event
		job.Workflow, job.Commit = cmp.Or(run.Workflow, job.Workflow), cmp.Or(run.Commit, job.Commit)
		job.Attempt, job.URL = cmp.Or(job.Attempt, run.Attempt, 1), cmp.Or(job.URL, run.URL)
	}
	return jobs, err
}

func convertJob(j *github.WorkflowJob) (ci.Job, bool) {
	checkID, _ := strconv.ParseInt(path.Base(j.GetCheckRunURL()), 10, 64)
	job := ci.Job{
		ID:        j.GetID(),
		Kind:      ci.ActionsJob,
		Name:      j.GetName(),
		State:     stateOf(j.GetStatus(), j.GetConclusion()),
		URL:       j.GetHTMLURL(),
		Workflow:  j.GetWorkflowName(),
		Attempt:   int(j.GetRunAttempt()),
		CheckID:   cmp.Or(checkID, j.GetID()),
		Commit:    j.GetHeadSHA(),
		TimedOut:  j.GetConclusion() == "timed_out",
		StartedAt: timeOf(j.StartedAt),
		EndedAt:   timeOf(j.CompletedAt),
	}
	for _, step := range j.Steps {
		if step != nil {
			job.Steps = append(job.Steps, ci.Step{
				Number:    int(step.GetNumber()),
				Name:      step.GetName(),
				State:     stateOf(step.GetStatus(), step.GetConclusion()),
				StartedAt: timeOf(step.StartedAt),
				EndedAt:   timeOf(step.CompletedAt),
			})
		}
	}
	return job, job.ID != 0
}

// Artifacts lists a run's uploads.
func (c *Client) Artifacts(ctx context.Context, repo ci.Repo, runID int64, reuse ci.Reuse) ([]ci.Artifact, error) {
	return list[github.Artifact, ci.Artifact]{
		query: query{resource: fmt.Sprintf("/actions/runs/%d/artifacts", runID)},
		field: "artifacts",
		id:    func(a ci.Artifact) int64 { return a.ID },
		convert: func(a *github.Artifact) (ci.Artifact, bool) {
			return ci.Artifact{ID: a.GetID(), Name: a.GetName(), Size: a.GetSizeInBytes(), Expired: a.GetExpired(), CreatedAt: timeOf(a.CreatedAt)}, a.GetID() != 0
		},
	}.all(ctx, c, repo, reuse)
}

// RerunFailed starts a run's failed jobs again. A refusal has GitHub's reason as its Detail.
func (c *Client) RerunFailed(ctx context.Context, repo ci.Repo, runID int64) error {
	_, err := withSession(ctx, c, repo, ci.Reuse{Retry: true}, func(s *session) (struct{}, error) {
		if s.token.absent() {
			return struct{}{}, failure(ci.NoToken, "a re-run needs a token")
		}
		reply, err := s.send(ctx, request{url: s.address(fmt.Sprintf("/actions/runs/%d/rerun-failed-jobs", runID)), post: true})
		if err != nil {
			return struct{}{}, err
		}
		defer reply.Close()
		if isMarkup(reply.discard()) {
			return struct{}{}, webPage()
		}
		return struct{}{}, nil
	})
	return err
}

// stateOf reads the status and conclusion of a run, a job, a step or a check. What it does not know is never a pass.
func stateOf(status, conclusion string) ci.State {
	switch status {
	case "queued", "in_progress", "requested", "pending":
		return ci.Running
	case "waiting", "action_required":
		return ci.Waiting
	}
	switch conclusion {
	case "success", "neutral":
		return ci.Passed
	case "failure", "timed_out", "startup_failure":
		return ci.Failed
	case "cancelled", "stale":
		return ci.Cancelled
	case "action_required", "waiting":
		return ci.Waiting
	case "skipped":
		return ci.Skipped
	}
	return ci.Unknown
}

func timeOf(stamp *github.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.UTC()
}
