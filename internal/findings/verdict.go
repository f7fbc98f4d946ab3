package findings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/workflow"
)

func (r *reading) failure(e ending) ci.Finding {
	f := r.onStep(ci.Finding{Severity: ci.Error, Origin: e.origin}, e.step)
	if r.Job.Kind == ci.RunJob {
		return r.startupFailure(f)
	}
	lines, logLine := r.telling(e.step, e.exit)
	if f.LogLine = logLine; e.exit == "" && (len(lines) == 0 || !e.step.failed) || f.Unplaced || r.timedOut() {
		lines = slices.Insert(lines, 0, r.verdict(e.step))
	}
	if e.step != nil {
		f.Repro = e.step.repro
	}
	f.Message = strings.TrimSpace(strings.Join(append(lines, e.exit), "\n"))
	return f
}

// telling leaves out the lines that are findings already, and the one that will follow them.
func (r *reading) telling(s *step, exit string) (lines []string, logLine int) {
	if s == nil || s.log == nil {
		return nil, 0
	}
	for _, quote := range s.log.Telling {
		shown := slices.ContainsFunc(s.told, func(i int) bool { return r.result.Findings[i].LogLine == quote.LogLine })
		if text := tidy(quote.Text); text != "" && !shown && !isCancellation(text) && text != exit {
			lines, logLine = append(lines, text), cmp.Or(logLine, quote.LogLine)
		}
	}
	return lines, cmp.Or(logLine, s.log.LastLine)
}

const thisJob = "This job"

// verdict does not name a job that the finding stands on, so that a matrix's jobs say the same.
func (r *reading) verdict(s *step) string {
	subject, outcome := thisJob, "failed"
	if r.definition == nil || r.definition.Place.Line == 0 {
		subject = r.quotedName()
	}
	if r.timedOut() {
		outcome = "timed out"
	}
	if s != nil && s.name != "" {
		outcome += fmt.Sprintf(" in the step %q", s.name)
	}
	if summary := tidy(r.Job.Summary); summary != "" {
		return fmt.Sprintf("%s %s: %s", subject, outcome, summary)
	}
	return fmt.Sprintf("%s %s.", subject, outcome)
}

func (r *reading) quotedName() string { return `"` + safetext.Line(r.Job.Name) + `"` }

// timedOut also knows the job that GitHub cancelled for its timeout-minutes.
func (r *reading) timedOut() bool {
	return r.Job.TimedOut || slices.ContainsFunc(r.Annotations, func(a ci.Annotation) bool {
		return fileless(a) && strings.Contains(a.Message, "has exceeded the maximum execution time")
	})
}

func (r *reading) fileIsThere() bool {
	return r.unreadable != nil && !errors.Is(r.unreadable, workflow.ErrMissing)
}

func (r *reading) startupFailure(f ci.Finding) ci.Finding {
	reason := cmp.Or(tidy(r.Job.Summary), "The run's page gives the reason.")
	if f.OnWorkflow {
		f.Span = spanInMessage(reason)
	}
	if syntax, ok := errors.AsType[*workflow.SyntaxError](r.unreadable); ok {
		f.Line, reason = syntax.Line, "Its file is not valid YAML: "+safetext.Line(syntax.Message)+"."
	}
	f.Message = fmt.Sprintf("GitHub could not start the workflow %q. %s", safetext.Line(cmp.Or(r.Job.Workflow, r.Job.Name)), reason)
	return f
}

// saysOnlyThatItFailed is true of a failure with no word on its cause. Two of them may have nothing in common.
func saysOnlyThatItFailed(f *ci.Finding) bool {
	bare := isExit(f.Message) || strings.HasPrefix(f.Message, thisJob) && !strings.Contains(f.Message, "\n")
	return f.Severity == ci.Error && (f.Unplaced && f.Path == "" || f.OnWorkflow && (bare || f.Line == 0))
}
