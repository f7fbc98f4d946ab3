package workspace

import (
	"fmt"
	"slices"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// Status sums up a checkout.
type Status struct {
	Snapshot *ci.Snapshot
	Counts   view.Counts
	// Problems are the snapshot's, and then those of showing it.
	Problems []ci.Problem
	// Loading is set while neither the cache nor GitHub has answered for this branch.
	Loading bool
	// Dismissed is set when there is something for Restore to show again.
	Dismissed bool
}

// Has reports whether there is a problem of a kind.
func (s Status) Has(kind ci.ProblemKind) bool {
	return slices.ContainsFunc(s.Problems, func(problem ci.Problem) bool { return problem.Kind == kind })
}

// Sentences are the problems' texts.
func (s Status) Sentences() []string {
	var sentences []string
	for _, problem := range s.Problems {
		sentences = append(sentences, problem.Text)
	}
	return sentences
}

func (b *board) status() Status {
	s := b.scene
	status := Status{
		Snapshot: s.snapshot, Counts: view.Counts{Hidden: s.selection.Hidden},
		Problems: slices.Concat(s.snapshot.Problems, s.problems), Loading: isPlaceholder(s.snapshot), Dismissed: s.dismissed,
	}
	for _, e := range b.entries {
		status.Counts.Errors += e.counts.Errors
		status.Counts.Warnings += e.counts.Warnings
		status.Counts.Notices += e.counts.Notices
		status.Counts.Unplaced += e.counts.Unplaced
		status.Counts.Gone += e.counts.Gone
	}
	if b.heldBack > 0 {
		status.Problems = append(status.Problems, ci.Problem{Text: fmt.Sprintf(
			"%d files have findings, so only the %d most important and any that you open show them; raise maxFiles to see more.",
			s.maxFiles+b.heldBack, s.maxFiles)})
	}
	return status
}

func (b *board) view() view.View {
	v := view.View{Snapshot: b.scene.snapshot, Hidden: b.scene.selection.Hidden}
	for _, e := range b.entries {
		v.Findings = append(v.Findings, e.placed...)
	}
	slices.SortFunc(v.Findings, view.Compare)
	v.Problems = b.status().Sentences()
	return v
}
