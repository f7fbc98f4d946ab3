package server

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/workspace"
)

// maxHoverFindings is how many findings one hover describes.
const maxHoverFindings = 5

// fileAt is a file of a checkout, as it is after every edit so far. For any other URI the worktree is nil.
func (s *server) fileAt(address string) (*workspace.Worktree, markedFile) {
	worktree, path := s.holding(address)
	if worktree == nil {
		return nil, markedFile{}
	}
	return worktree, s.client.mark(worktree.File(path))
}

func (s *server) holding(address string) (*workspace.Worktree, string) {
	path, ok := pathOf(address)
	if !ok {
		return nil, ""
	}
	return s.checkouts.Holding(path)
}

func (s *server) hover(_ context.Context, params hoverParams) (*protocol.Hover, error) {
	_, file := s.fileAt(params.TextDocument.URI)
	cursor := protocol.Range{Start: params.Position.clamped(), End: params.Position.clamped()}
	marks := file.at(cursor)
	if len(marks) == 0 {
		return nil, nil
	}
	h := hoverPage{page: page{markdown: s.client.readsMarkdown()}, file: file, now: time.Now(), explain: s.explainer.known}
	contents := &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: h.describeAll(marks)}
	if h.markdown {
		contents.Kind = protocol.MarkupKindMarkdown
	}
	hover := &protocol.Hover{Contents: contents}
	if touches(marks[0].span, cursor) {
		hover.Range = &marks[0].span
	}
	return hover, nil
}

type hoverPage struct {
	page
	file    markedFile
	now     time.Time
	explain func(tool, rule string) string
}

// describeAll leaves the rules' long texts to the end, so that every finding is in the first screen.
func (h *hoverPage) describeAll(marks []mark) string {
	shown := marks[:min(len(marks), maxHoverFindings)]
	for i, m := range shown {
		if i > 0 {
			h.add("---")
		}
		h.describe(m)
	}
	if more := len(marks) - len(shown); more > 0 {
		h.add(fmt.Sprintf("And %d more here.", more))
	}
	var told []string
	for _, m := range shown {
		if help := cmp.Or(h.explain(m.Tool, m.Rule), m.Help); help != "" && !slices.Contains(told, help) {
			told = append(told, help)
			h.add("---")
			h.prose(m.Help)
			if help != m.Help {
				h.prose(help)
			}
		}
	}
	return h.String()
}

func (h *hoverPage) describe(m mark) {
	h.add(h.title(m))
	h.block("text", m.Message)
	h.addLines(h.text(strings.Join(h.remarks(m), " ")), h.jobs(m), h.provenance(m))
	if strings.TrimSpace(m.Details) != strings.TrimSpace(m.Message) {
		h.block("text", m.Details)
	}
	if excerpt := strings.Join(m.Excerpt, "\n"); !repeats(strings.TrimSpace(excerpt), m.Message) {
		h.add("From the log:")
		h.block("text", excerpt)
	}
	h.runItHere(m.Repro)
}

// repeats reports whether an excerpt is part of the message, or is one line that adds only a place to it.
func repeats(excerpt, message string) bool {
	return strings.Contains(message, excerpt) || message != "" && !strings.Contains(excerpt, "\n") && strings.Contains(excerpt, message)
}

func (h *hoverPage) title(m mark) string {
	parts := []string{h.bold("CI " + string(m.Severity))}
	if name := strings.TrimSpace(h.text(m.Tool) + " " + h.code(m.Rule)); name != "" {
		parts = append(parts, name)
	}
	if m.Test != nil {
		parts = append(parts, "test "+h.code(m.Test.Name))
	}
	// The label names the site, because a report from CI may have chosen it.
	if page, err := url.Parse(ruleURL(m.Finding)); err == nil && page.Host != "" {
		parts = append(parts, h.link("rule on "+page.Hostname(), page.String()))
	}
	return strings.Join(parts, " · ")
}

var historyRemarks = map[ci.History]string{
	ci.HistoryNew:       "It is new: the base branch does not have it.",
	ci.HistoryInherited: "It is inherited: the base branch has it too.",
	ci.HistoryFlaky:     "It is flaky: it has both passed and failed on one commit, so try a re-run first.",
}

// remarks say how far the finding can be trusted, and whose it is.
func (h *hoverPage) remarks(m mark) []string {
	var remarks []string
	say := func(when bool, format string, args ...any) {
		if when {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	say(m.At.Placement == ci.Edited, "This line has been edited since CI ran; only the next run can tell whether it is mended.")
	say(m.At.Placement == ci.Approximate, "The line is approximate: the text that CI tested could not be had.")
	say(m.OnWorkflow, "It has no source line, so it is shown on its workflow.")
	say(m.Outdated != "", "It is not from the newest run: %s.", m.Outdated)
	say(historyRemarks[m.History] != "", "%s", historyRemarks[m.History])
	say(m.Confined != "", "It occurs %s.", m.Confined)
	say(m.Fixable(), "CI printed a fix; see the code actions.")
	say(h.file.Snapshot.Stale, "This may be stale: it is from the cache, and GitHub has not confirmed it.")
	return remarks
}

func (h *hoverPage) jobs(m mark) string {
	var names []string
	for _, job := range h.file.jobsOf(m) {
		label := job.Name
		if !strings.HasPrefix(strings.ToLower(job.Name), strings.ToLower(job.Workflow)) {
			label = job.Workflow + " / " + job.Name
		}
		name := h.link(label, pageOfJob(h.file.Snapshot, *job))
		if job.Required {
			name += " (required)"
		}
		names = append(names, name)
	}
	switch {
	case len(names) == 0 && m.Origin == ci.FromCodeScanning:
		return "From " + h.link("code scanning", ownPage(h.file.Snapshot, m.URL))
	case len(names) == 0:
		return ""
	case len(m.Jobs) == 1:
		return "Job: " + names[0]
	case len(m.Jobs) > len(names):
		names = append(names, fmt.Sprintf("and %d more", len(m.Jobs)-len(names)))
	}
	return "Jobs: " + strings.Join(names, ", ")
}

func (h *hoverPage) provenance(m mark) string {
	target := h.file.Snapshot.Target
	var parts []string
	if commit := cmp.Or(m.Commit, target.Commit); commit != "" {
		parts = append(parts, "Commit "+h.code(ci.Short(commit)))
	}
	var ran time.Time
	for _, job := range h.file.jobsOf(m) {
		if at := cmp.Or(job.EndedAt, job.StartedAt); at.After(ran) {
			ran = at
		}
	}
	if !ran.IsZero() {
		parts = append(parts, "ran "+age(h.now.Sub(ran)))
	}
	if target.PullRequest != 0 {
		parts = append(parts, fmt.Sprintf("pull request %d", target.PullRequest))
	}
	switch {
	case m.Path != m.At.Path:
		parts = append(parts, "reported in "+h.code(fmt.Sprintf("%s:%d", m.Path, max(m.Line, 1))))
	case m.Line > 0 && m.Line != m.At.Line:
		parts = append(parts, fmt.Sprintf("reported on line %d", m.Line))
	}
	return strings.Join(parts, " · ")
}

func age(elapsed time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		switch count := elapsed / unit.length; {
		case count == 1:
			return "1 " + unit.name + " ago"
		case count > 1:
			return fmt.Sprintf("%d %ss ago", count, unit.name)
		}
	}
	return "less than a minute ago"
}

func (h *hoverPage) runItHere(repro ci.Repro) {
	label := h.bold("Run it here")
	if repro.Test != "" {
		h.add(label + ", this one test, from the repository's root:")
		h.block("sh", repro.Test)
		label = "Or"
	} else {
		label += ","
	}
	if repro.Step != "" {
		folder := "the repository's root"
		if repro.Dir != "" && repro.Dir != "." {
			folder = h.code(repro.Dir)
		}
		h.add(label + " the whole step, from " + folder + ":")
		h.block("sh", repro.Step)
	}
}
