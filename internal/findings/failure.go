package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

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
	// Annotations come in no stated order, so they pair with the failed steps only if all say the same.
	paired := len(exits) == len(r.failures) &&
		!slices.ContainsFunc(exits, func(i int) bool { return r.Annotations[i].Message != r.Annotations[exits[0]].Message })
	for n, i := range exits {
		a := r.Annotations[i]
		at := r.stepOf(a, r.printed[i])
		if at == nil && paired {
			at = r.failures[n]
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

// addFailures makes sure that each failure is seen: through the findings that explain it, or else on its step.
func (r *reading) addFailures() {
	for _, e := range r.endings() {
		r.addEnding(e)
	}
	if r.Job.State == ci.Failed && !r.hasError() {
		r.add(r.failure(ending{step: r.bestWitness(), origin: ci.FromAnnotation}))
	}
}

func (r *reading) addEnding(e ending) {
	explaining := r.explaining(e.step)
	switch {
	case e.exit != "" && len(explaining) > 0:
		at := r.onStep(ci.Finding{}, e.step).Location
		for _, i := range explaining {
			relate(&r.result.Findings[i], at, e.exit)
		}
	case r.Job.State == ci.Cancelled && (e.step == nil || !e.step.failed):
		// The script was killed with the job.
	case e.exit != "":
		r.add(r.failure(e))
	case len(e.step.told) > 0:
		told := &r.result.Findings[e.step.told[len(e.step.told)-1]]
		lines, logLine := r.telling(e.step, e.exit)
		told.Excerpt, told.LogLine = lines, cmp.Or(told.LogLine, logLine)
	case r.timedOut(), len(explaining) == 0 && e.step.log != nil:
		r.add(r.failure(e))
	}
}

// WithReports adds the findings of a job's artifacts to its own. Failed tests among them explain
// the job's one failed step, unless the job had errors on source lines that did not.
func WithReports(own, reported []ci.Finding) []ci.Finding {
	all := slices.Concat(own, reported)
	isError := func(f ci.Finding) bool { return f.Severity == ci.Error && !f.Unplaced }
	at := slices.IndexFunc(own, isError)
	if at < 0 || !own[at].OnWorkflow || !isExit(lastLine(own[at].Message)) || slices.ContainsFunc(own[at+1:], isError) {
		return all
	}
	explained := false
	for i := len(own); i < len(all); i++ {
		if f := &all[i]; isError(*f) && f.Test != nil {
			explained, f.Related = true, slices.Clip(f.Related)
			f.Repro.Step, f.Repro.Dir = own[at].Repro.Step, own[at].Repro.Dir
			relate(f, own[at].Location, lastLine(own[at].Message))
		}
	}
	if !explained {
		return all
	}
	return slices.Delete(all, at, at+1)
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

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
func (r *reading) hasError() bool {
	return slices.ContainsFunc(r.result.Findings, func(f ci.Finding) bool { return f.Severity == ci.Error && (!f.Unplaced || r.definition == nil) })
}
