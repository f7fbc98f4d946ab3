package ciclient

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

var runInURL = regexp.MustCompile(`/actions/runs/([0-9]+)`)

// suitesResource has one item for each workflow run or app, however many jobs those have.
func suitesResource(escapedCommit string) string {
	return withPageSize("/commits/" + escapedCommit + "/check-suites")
}

type checkJSON struct {
	github.CheckRun
	PullRequests ignored `json:"pull_requests"`
	App          struct {
		ID   int64  `json:"id"`
		Slug string `json:"slug"`
		Name string `json:"name"`
	} `json:"app"`
}

// Checks lists a commit's check runs, superseded ones included.
func (c *Client) Checks(ctx context.Context, repo ci.Repo, commit string, reuse ci.Reuse) ([]ci.Check, error) {
	escaped, err := escapePath(commit)
	if err != nil {
		return nil, err
	}
	return list[checkJSON, ci.Check]{
		query:   query{resource: "/commits/" + escaped + "/check-runs?filter=all", needs: readChecks, witness: suitesResource(escaped)},
		field:   "check_runs",
		convert: func(check *checkJSON) (ci.Check, bool) { return check.convert(commit) },
		id:      func(check ci.Check) int64 { return check.ID },
		state:   func(check ci.Check) ci.State { return check.State },
	}.all(ctx, c, repo, reuse)
}

func (r *checkJSON) convert(commit string) (ci.Check, bool) {
	check := ci.Check{
		Job: ci.Job{
			ID:        r.GetID(),
			Kind:      ci.CheckJob,
			Name:      r.GetName(),
			State:     stateOf(r.GetStatus(), r.GetConclusion()),
			URL:       cmp.Or(r.GetHTMLURL(), r.GetDetailsURL()),
			Workflow:  cmp.Or(r.App.Name, r.App.Slug),
			CheckID:   r.GetID(),
			Commit:    cmp.Or(r.GetHeadSHA(), commit),
			Summary:   summaryOf(r.GetOutput()),
			TimedOut:  r.GetConclusion() == "timed_out",
			StartedAt: timeOf(r.StartedAt),
			EndedAt:   timeOf(r.CompletedAt),
		},
		SuiteID:     r.GetCheckSuite().GetID(),
		AppID:       r.App.ID,
		OfActions:   r.App.Slug == "github-actions" || r.App.Slug == "" && r.App.Name == "GitHub Actions",
		Annotations: r.GetOutput().GetAnnotationsCount(),
	}
	if r.Output == nil || r.Output.AnnotationsCount == nil {
		// With no count, only asking can tell.
		check.Annotations = 1
	}
	// Another app's link may lead to a run too.
	if match := runInURL.FindStringSubmatch(r.GetHTMLURL() + " " + r.GetDetailsURL()); match != nil && (check.OfActions || check.Workflow == "") {
		check.OfActions = true
		check.RunID, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return check, check.ID != 0
}

func summaryOf(output *github.CheckRunOutput) string {
	title, summary := output.GetTitle(), output.GetSummary()
	if summary == "" || strings.HasPrefix(summary, title) {
		return cmp.Or(summary, title)
	}
	return title + "\n" + summary
}

// Annotations lists a check run's annotations.
func (c *Client) Annotations(ctx context.Context, repo ci.Repo, checkID int64, reuse ci.Reuse) ([]ci.Annotation, error) {
	return list[github.CheckRunAnnotation, ci.Annotation]{
		query: query{resource: fmt.Sprintf("/check-runs/%d/annotations", checkID), needs: readChecks},
		convert: func(a *github.CheckRunAnnotation) (ci.Annotation, bool) {
			return ci.Annotation{
				Path:      a.GetPath(),
				Line:      max(0, a.GetStartLine()),
				EndLine:   max(0, a.GetEndLine()),
				Column:    max(0, a.GetStartColumn()),
				EndColumn: max(0, a.GetEndColumn()),
				Severity:  severityOf(a.GetAnnotationLevel()),
				Title:     a.GetTitle(),
				Message:   a.GetMessage(),
				Details:   a.GetRawDetails(),
			}, a.Path != nil || a.Message != nil
		},
	}.all(ctx, c, repo, reuse)
}

// severityOf reads the level of an annotation or of an alert's rule. Either may be null.
func severityOf(level string) ci.Severity {
	switch level {
	case "failure", "error":
		return ci.Error
	case "notice", "note", "none":
		return ci.Notice
	}
	return ci.Warning
}

// Statuses gives the newest commit status of each context, as jobs.
func (c *Client) Statuses(ctx context.Context, repo ci.Repo, commit string, reuse ci.Reuse) ([]ci.Job, error) {
	escaped, err := escapePath(commit)
	if err != nil {
		return nil, err
	}
	statuses, err := list[github.RepoStatus, ci.Job]{
		// Statuses are only ever added, so the newest one vouches for the rest.
		query:   query{resource: "/commits/" + escaped + "/status", witness: "/commits/" + escaped + "/statuses?per_page=1"},
		field:   "statuses",
		convert: func(status *github.RepoStatus) (ci.Job, bool) { return convertStatus(status, commit) },
	}.all(ctx, c, repo, reuse)

	var newest []ci.Job
	index := map[string]int{}
	for _, status := range statuses {
		name := strings.ToLower(status.Name)
		if i, ok := index[name]; !ok {
			index[name], newest = len(newest), append(newest, status)
		} else if status.StartedAt.After(newest[i].StartedAt) {
			newest[i] = status
		}
	}
	return newest, err
}

func convertStatus(status *github.RepoStatus, commit string) (ci.Job, bool) {
	name := cmp.Or(status.GetContext(), "default")
	job := ci.Job{
		ID:        cmp.Or(status.GetID(), int64(crc32.ChecksumIEEE([]byte(name)))),
		Kind:      ci.StatusJob,
		Name:      name,
		State:     stateOf(status.GetState(), status.GetState()),
		URL:       status.GetTargetURL(),
		Commit:    commit,
		Summary:   status.GetDescription(),
		StartedAt: timeOf(status.CreatedAt),
	}
	if status.GetState() == "error" {
		job.State = ci.Failed
	}
	if job.State.Ended() {
		job.EndedAt = timeOf(status.UpdatedAt)
	}
	return job, status.State != nil
}
