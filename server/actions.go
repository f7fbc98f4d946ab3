package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"go.lsp.dev/protocol"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/workspace"
)

const (
	// maxActionFindings is how many of the findings in a range get actions of their own.
	maxActionFindings = 5
	// maxTitleName is the most of a name from CI that an action's title holds, in bytes.
	maxTitleName = 60
)

// codeActions gives fixes the kind quickfix and commands none, so that asking for fixes brings only edits.
func (s *server) codeActions(ctx context.Context, params codeActionParams) ([]protocol.CodeAction, error) {
	address := params.TextDocument.URI
	worktree, file := s.fileAt(address)
	if worktree == nil {
		return []protocol.CodeAction{}, nil
	}
	span := params.Range.clamped()
	m := menu{
		client: s.client, uri: address, file: file, spelling: s.publisher.spellingOf(worktree.Root()),
		actions: []protocol.CodeAction{},
	}
	marks := file.at(span)
	marks = marks[:min(len(marks), maxActionFindings)]
	only := params.Context.Only
	wantsAll := len(only) == 0 || slices.Contains(only, string(protocol.CodeActionKindEmpty))

	if wantsAll {
		m.rerunFlaky(marks)
	}
	if wantsAll || slices.Contains(only, string(protocol.CodeActionKindQuickFix)) {
		if fixable := withFix(file.touching(wholeLines(span))); len(fixable) > 0 && worktree.MayFix(ctx, file.Path) {
			m.fixes(fixable)
		}
	}
	if wantsAll {
		m.aboutFindings(marks)
		m.aboutCheckout(worktree.Status(), len(marks) > 0, params.Context.TriggerKind == protocol.CodeActionTriggerKindAutomatic)
	}
	return m.actions, ctx.Err()
}

// menu gathers the actions for one place in a file.
type menu struct {
	client   *client
	uri      string
	file     markedFile
	spelling spelling
	actions  []protocol.CodeAction
}

// offer adds a command, unless one of the same title is there.
func (m *menu) offer(title, command string, arg argument) {
	title = "CI: " + title
	if slices.ContainsFunc(m.actions, func(action protocol.CodeAction) bool { return action.Title == title }) {
		return
	}
	arg.URI = m.uri
	encoded, _ := json.Marshal(arg) // strings and our own numbers always encode
	m.actions = append(m.actions, protocol.CodeAction{
		Title: title, Command: protocol.Command{Title: title, Command: command, Arguments: []protocol.LSPAny{encoded}},
	})
}

func inTitle(name string) string { return clip(safetext.Line(name), maxTitleName) }

func (m *menu) rerunFlaky(marks []mark) {
	for _, each := range marks {
		if each.History == ci.HistoryFlaky {
			m.rerun(each)
		}
	}
}

func (m *menu) rerun(each mark) {
	for _, job := range m.file.jobsOf(each) {
		if repeatable(m.file.Snapshot, *job) {
			m.offer("Re-run the failed jobs of "+inTitle(job.Workflow), commandRerun, argument{Job: jobNumber(job)})
		}
	}
}

func jobNumber(job *ci.Job) json.Number { return json.Number(strconv.FormatInt(job.ID, 10)) }

func (m *menu) aboutFindings(marks []mark) {
	for _, each := range marks {
		jobs, finding := m.file.jobsOf(each), argument{Finding: each.ID}
		if i := slices.IndexFunc(jobs, func(job *ci.Job) bool { return job.Kind == ci.ActionsJob }); i >= 0 {
			m.offer("Open the log of "+inTitle(jobs[i].Name), commandOpenLog, finding)
		}
		if i := slices.IndexFunc(jobs, func(job *ci.Job) bool { return pageOfJob(m.file.Snapshot, *job) != "" }); i >= 0 {
			m.offer("Open "+inTitle(jobs[i].Name)+" in the browser", commandBrowse, finding)
		} else if ownPage(m.file.Snapshot, each.URL) != "" {
			m.offer("Open "+inTitle(cmp.Or(each.Rule, each.Message))+" in the browser", commandBrowse, finding)
		}
		m.rerun(each)
	}
	m.dismissals(marks)
}

func (m *menu) dismissals(marks []mark) {
	for _, each := range marks {
		title := "Dismiss this finding"
		if len(marks) > 1 {
			title = fmt.Sprintf("Dismiss the finding on line %d: %s", each.At.Line, inTitle(each.Rule+" "+each.Message))
		}
		m.offer(title, commandDismiss, argument{Finding: each.ID})
	}
	if len(marks) > 0 {
		m.offer("Dismiss all findings in this file", commandDismiss, argument{})
	}
	for _, each := range marks {
		if jobs := m.file.jobsOf(each); len(jobs) > 0 {
			m.offer("Dismiss all findings of the job "+inTitle(jobs[0].Name), commandDismiss, argument{Job: jobNumber(jobs[0])})
		}
	}
}

// aboutCheckout adds what an editor with no plugin has no other way to reach. Away from a finding
// it waits to be asked, so that no light bulb follows the cursor.
func (m *menu) aboutCheckout(status workspace.Status, onFinding, automatic bool) {
	if !onFinding && automatic {
		return
	}
	unseen := status.Snapshot.State == ci.Failed && status.Counts.Errors == 0 && !onFinding
	if unseen {
		m.offer("Open the log of the failed job", commandOpenLog, argument{})
		m.offer("Open the failed job in the browser", commandBrowse, argument{})
		m.offer("Re-run the failed jobs", commandRerun, argument{})
	}
	if status.Dismissed {
		m.offer("Show the dismissed findings again", commandRestore, argument{})
	}
	if status.Has(ci.LeftOut) {
		m.offer("Fetch the logs and reports that were left out", commandRefresh, argument{All: true})
	}
	if onFinding || unseen || status.Snapshot.Stale {
		m.offer("Refresh", commandRefresh, argument{})
		m.offer("Show the status", commandStatus, argument{Show: true})
	}
}
