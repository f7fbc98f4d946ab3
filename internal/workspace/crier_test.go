package workspace

import (
	"testing"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

func TestAProblemArisesOnce(t *testing.T) {
	c, one, other := newCrier(nil), &Worktree{}, &Worktree{}
	for i, step := range []struct {
		worktree *Worktree
		problem  ci.Problem
		arises   bool
	}{
		{one, ci.Problem{Text: `The logs of "a" and "b" have expired.`}, true},
		{one, ci.Problem{Text: `The logs of "a", "b \" c", "d" and 12 more have expired.`}, false},
		{other, ci.Problem{Text: `The logs of "e" and "f" have expired.`}, false},
		{other, ci.Problem{Kind: badFilters, Text: `.ci-lsp.yml:3: unknown key "a".`}, true},
		{other, ci.Problem{Kind: badFilters, Text: `.ci-lsp.yml:4: unknown key "b".`}, true},
		{one, ci.Problem{Text: "There is no token."}, true},
		{one, ci.Problem{Text: `The logs of "a" and "b" have expired.`}, true},
	} {
		if fresh := c.arisen(step.worktree, unknown, []ci.Problem{step.problem}); (len(fresh) == 1) != step.arises {
			t.Errorf("step %d, %q: arose as %v", i, step.problem.Text, fresh)
		}
	}
}
