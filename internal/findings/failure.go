package findings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/workflow"
)

// addFileless adds each distinct annotation that has no file, but for the bare exit codes.
func (r *reading) addFileless() {
	added := map[[2]string]int{}
	for i, a := range r.Annotations {
		printed := r.messageOf(i)
		// A problem matcher drops a path that it cannot find, and the log still has it.
		if !fileless(a) || isExit(a.Message) || printed != nil && printed.finding != nil {
			continue
		}
		at := r.stepOf(a, printed)
		if printed == nil && len(r.exitAnnotations()) > 0 {
			// The failed step has its own error, so this one may be any step's.
			at = nil
		}
		f := r.onStep(bareFinding(a), at)
		f.Message = titled(safetext.Line(a.Title), f.Message)
		key := [2]string{string(f.Severity), f.Message}
		if first, repeat := added[key]; repeat {
			relate(&r.result.Findings[first], f.Location, "also printed by this step")
			continue
		}
		added[key] = len(r.result.Findings)
		if printed != nil {
			f.LogLine = printed.LogLine
		}
		if r.Job.Kind == ci.RunJob && f.OnWorkflow {
			f.Span = spanInMessage(f.Message)
		}
		at.record(&f, len(r.result.Findings))
		r.add(f)
	}
}

func relate(f *ci.Finding, at ci.Location, message string) {
	related := ci.Related{Location: at, Message: message}
	if at.Path != "" && at != f.Location && len(f.Related) < maxRelated && !slices.Contains(f.Related, related) {
		f.Related = append(f.Related, related)
	}
}

var invalidAt = regexp.MustCompile(`\(Line: (\d+), Col: (\d+)\)|yaml syntax on line (\d+)|\.ya?ml#L(\d+)`)

// spanInMessage reads the place out of GitHub's complaint about a workflow.
func spanInMessage(message string) (span ci.Span) {
	if m := invalidAt.FindStringSubmatch(message); m != nil {
		span.Line, _ = strconv.Atoi(m[1] + m[3] + m[4])
		span.Column, _ = strconv.Atoi(m[2])
	}
	return span
}

func (r *reading) exitAnnotations() (exits []int) {
	for i, a := range r.Annotations {
		if fileless(a) && isExit(a.Message) {
			exits = append(exits, i)
		}
	}
	return exits
}

// An ending is a step that went wrong, with the runner's word on it if it had one.
type ending struct {
	step   *step
	exit   string
	origin ci.Origin
}

// endings are the steps that failed the job, and those whose exit code was annotated though the job went on.
func (r *reading) endings() (all []ending) {
	for _, s := range r.failures {
		all = append(all, ending{step: s, origin: ci.FromLog})
		if s.log != nil && s.log.ExitCode != 0 {
			all[len(all)-1].exit = fmt.Sprintf("Process completed with exit code %d.", s.log.ExitCode)
		}
	}
	exits := r.exitAnnotations()
	for n, i := range exits {
		a := r.Annotations[i]
		at := r.stepOf(a, r.messageOf(i))
		if at == nil && len(exits) == len(r.failures) {
			at = r.stepWithExit(n)
		}
		found := ending{at, safetext.Line(a.Message), ci.FromAnnotation}
		if known := slices.IndexFunc(all, func(e ending) bool { return e.step == at && (at != nil || e.exit == found.exit) }); known >= 0 {
			all[known] = found
		} else {
			all = append(all, found)
		}
	}
	return all
}

// stepWithExit pairs exit codes with failed steps where that needs no guess: the API lists annotations in no stated order.
func (r *reading) stepWithExit(n int) *step {
	exits := r.exitAnnotations()
	if slices.ContainsFunc(exits, func(i int) bool { return r.Annotations[i].Message != r.Annotations[exits[0]].Message }) {
		return nil
	}
	return r.failures[n]
}

// addFailures makes sure that each failure is seen: through the findings that explain it, or else on its step.
func (r *reading) addFailures() {
	for _, e := range r.endings() {
		explaining := r.explaining(e.step)
		for _, i := range explaining {
			if at := r.onStep(ci.Finding{}, e.step); e.exit != "" {
				relate(&r.result.Findings[i], at.Location, e.exit)
			}
		}
		switch {
		case len(explaining) > 0:
		case e.exit == "" && len(e.step.told) > 0:
			told := &r.result.Findings[e.step.told[len(e.step.told)-1]]
			told.Excerpt, _ = r.telling(e.step)
		case r.Job.State == ci.Cancelled && (e.step == nil || !e.step.failed):
			// The script was killed with the job.
		case e.exit != "" || e.step.log != nil || !r.hasError(r.definition != nil):
			r.add(r.failure(e))
		}
	}
	if r.Job.State == ci.Failed && !r.hasError(r.definition != nil) {
		r.add(r.failure(ending{origin: ci.FromAnnotation}))
	}
}

// explaining gives the errors on source lines that a step printed. Of a step that is not known, any may be.
func (r *reading) explaining(s *step) (errors []int) {
	if s != nil {
		return s.errors
	}
	for i, f := range r.result.Findings {
		if f.Severity == ci.Error && !f.OnWorkflow && !f.Unplaced && len(r.failures) <= 1 {
			errors = append(errors, i)
		}
	}
	return errors
}

// hasError does not count an error that no editor can show, if there is a place for one that it can.
func (r *reading) hasError(placed bool) bool {
	return slices.ContainsFunc(r.result.Findings, func(f ci.Finding) bool { return f.Severity == ci.Error && (!placed || !f.Unplaced) })
}

func (r *reading) failure(e ending) ci.Finding {
	f := r.onStep(ci.Finding{Severity: ci.Error, Origin: e.origin}, e.step)
	if r.Job.Kind == ci.RunJob {
		return r.startupFailure(f)
	}
	lines, logLine := r.telling(e.step)
	if f.LogLine = logLine; len(lines) == 0 && e.exit == "" || f.Unplaced || r.timedOut() {
		lines = slices.Insert(lines, 0, r.verdict(e.step))
	}
	if e.step != nil {
		f.Repro = e.step.repro
	}
	f.Message = strings.TrimSpace(strings.Join(append(lines, e.exit), "\n"))
	return f
}

// telling leaves out the lines that are findings already.
func (r *reading) telling(s *step) (lines []string, logLine int) {
	if s == nil || s.log == nil {
		return nil, 0
	}
	for _, quote := range s.log.Telling {
		shown := slices.ContainsFunc(s.told, func(i int) bool { return r.result.Findings[i].LogLine == quote.LogLine })
		if text := tidy(quote.Text); text != "" && !shown && !isCancellation(text) {
			lines, logLine = append(lines, text), cmp.Or(logLine, quote.LogLine)
		}
	}
	return lines, cmp.Or(logLine, s.log.LastLine)
}

// verdict does not name a job that the finding stands on, so that a matrix's jobs say the same.
func (r *reading) verdict(s *step) string {
	subject, outcome := "This job", "failed"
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
