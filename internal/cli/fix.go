package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/patch"
	"github.com/ci-lsp/ci-lsp/internal/render"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/track"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

var (
	errUntracked = errors.New("git does not track it as a regular file")
	errMissing   = errors.New("the file is not in this checkout")
)

func fixCommand(streams Streams) *cobra.Command {
	f := fixer{streams: streams}
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Apply the fixes that CI printed",
		Long: "Apply the fixes that CI printed, such as a formatter's diff, to the working tree.\n" +
			"A fix whose lines you have changed since is skipped, and named.\n\n" +
			"The exit code is 0 when nothing was skipped, 1 when something was, and 2 when CI's results cannot be had.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), &flags) },
	}
	set := cmd.Flags()
	set.BoolVar(&f.preview, "diff", false, "only show the changes, as a unified diff")
	set.BoolVar(&flags.offline, "offline", false, "answer from the cache alone")
	set.BoolVar(&flags.report.Everything, "all", false, "also download what the budget would leave out")
	set.BoolVar(&flags.onlyNew, "only-new", false, "leave the findings that the base branch has too")
	set.BoolVar(&flags.onlyChanged, "only-changed", false, "keep to the files that this branch changed")
	set.BoolVar(&flags.showHidden, "show-hidden", false, "also fix what "+filter.FileName+" and dismissals hide")
	return cmd
}

// fixer is one run of the command.
type fixer struct {
	streams  Streams
	preview  bool
	checkout *checkout
	snapshot *ci.Snapshot

	applied, appliedBefore, skipped int
}

func (f *fixer) run(ctx context.Context, flags *checkFlags) (err error) {
	if f.checkout, err = openCheckout(ctx); err != nil {
		return err
	}
	if f.snapshot, err = f.checkout.snapshot(ctx, flags.offline, flags.report); err != nil {
		return err
	}
	shown := f.checkout.view(ctx, f.snapshot, filter.Filter{OnlyNew: flags.onlyNew}, flags)
	byPath := map[string][]view.Finding{}
	for _, finding := range shown.Findings {
		if hasFix(finding.Finding) {
			byPath[finding.At.Path] = append(byPath[finding.At.Path], finding)
		}
	}
	paths := slices.Sorted(maps.Keys(byPath))
	tracked, err := f.checkout.repo.TracksRegular(ctx, paths)
	if err != nil {
		return fmt.Errorf("git cannot tell which files it tracks, so nothing was changed: %w", err)
	}
	for _, path := range paths {
		if err := cmp.Or(ctx.Err(), f.file(path, byPath[path], tracked[path])); err != nil {
			return err
		}
	}
	for _, problem := range shown.Problems {
		f.streams.tell(problem)
	}
	return f.conclude()
}

// hasFix includes a damaged fix, which is skipped by name.
func hasFix(finding *ci.Finding) bool {
	return (finding.Fix != nil || finding.FixDamaged) && !finding.Unplaced
}

// file deals with one file's fixes. It fails only when the output cannot be written.
func (f *fixer) file(path string, findings []view.Finding, tracked bool) error {
	requests := make([]patch.Request, len(findings))
	for i, finding := range findings {
		requests[i] = patch.Request{Fix: finding.Fix, Tested: f.snapshot.Texts[finding.Text]}
	}
	present, refusal := f.read(path, tracked)
	if refusal != nil {
		f.tally(findings, slices.Repeat([]error{refusal}, len(findings)))
		return nil
	}
	fixed, outcomes := patch.Rewrite(requests, present)
	if !f.preview && slices.Contains(outcomes, nil) {
		failure := patch.WriteFile(f.checkout.repo.Root(), path, present, fixed)
		for i := range outcomes {
			outcomes[i] = cmp.Or(outcomes[i], failure)
		}
		if failure == nil {
			// A skipped fix is named by the line that it has after the others.
			moved := track.Map(present, fixed)
			for i := range findings {
				if at := &findings[i].At; at.Shown() {
					at.Line, _ = moved.Line(at.Line)
				}
			}
		}
	}
	switch applied := f.tally(findings, outcomes); {
	case applied == 0:
		return nil
	case f.preview:
		return render.Diff(f.streams.Out, path, present, fixed, render.Options{Color: takesColor(f.streams.Out)})
	default:
		_, err := fmt.Fprintf(f.streams.Out, "%s: %s applied\n", safetext.Line(path), fixes(applied))
		return err
	}
}

func (f *fixer) read(path string, tracked bool) ([]byte, error) {
	switch err := patch.Writable(f.checkout.repo.Root(), path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errMissing
	case err != nil:
		return nil, err
	case !tracked:
		return nil, errUntracked
	}
	return f.checkout.repo.ReadPresent(path)
}

// tally names each fix that was skipped, and counts those that were applied.
func (f *fixer) tally(findings []view.Finding, outcomes []error) (applied int) {
	for i, finding := range findings {
		switch err := outcomes[i]; {
		case err == nil:
			applied++
		case errors.Is(err, patch.ErrApplied):
			f.appliedBefore++
		default:
			f.skipped++
			f.streams.tell(fmt.Sprintf("Skipped the fix for %s:%d (%s), because %v.", safetext.Line(finding.At.Path),
				max(cmp.Or(finding.At.Line, finding.Line), 1), safetext.Line(cmp.Or(finding.Rule, finding.Tool, "CI")), err))
		}
	}
	f.applied += applied
	return applied
}

func (f *fixer) conclude() error {
	offered := 0
	for i := range f.snapshot.Findings {
		if hasFix(&f.snapshot.Findings[i]) {
			offered++
		}
	}
	if hidden := offered - f.applied - f.appliedBefore - f.skipped; hidden > 0 {
		f.streams.tell(fmt.Sprintf("Filters or dismissals hide %s; --show-hidden includes them.", fixes(hidden)))
	}
	switch state := f.snapshot.State; {
	case f.skipped > 0:
		f.streams.tell(fmt.Sprintf("%s skipped. Run the tool itself, or push and let CI print the change again.", fixes(f.skipped)))
		return exitFailed
	case f.applied == 0 && f.appliedBefore > 0:
		f.streams.tell("Nothing to do: what CI printed is applied already.")
	case offered > 0:
	case state == ci.Unknown || state == ci.None || f.snapshot.Stale || slices.ContainsFunc(f.snapshot.Problems, hidesLogs):
		return exitNoVerdict
	case state == ci.Running || state == ci.Waiting:
		f.streams.tell("CI has printed no fix so far; `ci-lsp check --wait` waits for it to end.")
	default:
		f.streams.tell("CI printed no fix that can be applied; `ci-lsp check` lists what it found.")
	}
	return nil
}

// hidesLogs picks the problems after which "no fix" would be a guess.
func hidesLogs(problem ci.Problem) bool {
	return problem.Kind == ci.Unreachable || problem.Kind == ci.NeedsToken || problem.Kind == ci.LeftOut
}

func fixes(n int) string {
	if n == 1 {
		return "1 fix"
	}
	return fmt.Sprintf("%d fixes", n)
}
