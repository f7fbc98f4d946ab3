package ciclient

import (
	"slices"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// maxMarks is how many marks keep their own confirmation or refusal of one resource.
// With only one, two checkouts of a repository would make each other ask at every poll.
const maxMarks = 32

// confirmations say when GitHub vouched for an answer or an earlier form of it.
// They are kept apart from it, so that a 304 rewrites nothing large.
type confirmations struct {
	// Digest tells the answer from another that a second process, or a failed write, has left in its place.
	Digest string
	// Marks has the newest first.
	Marks []confirmation
}

type confirmation struct {
	Mark string
	At   time.Time
}

func (c confirmations) index(mark string) int {
	return slices.IndexFunc(c.Marks, func(m confirmation) bool { return m.Mark == mark })
}

// vouchFor reports whether the answer stands with no request. Only the newest mark can stand for ever,
// or circumstances that came back would be answered for good with what was true in between.
func (c confirmations) vouchFor(reuse ci.Reuse, now time.Time) bool {
	i := c.index(reuse.Mark)
	if i < 0 || i > 0 && reuse.For == ci.Forever {
		return false
	}
	return now.Sub(c.Marks[i].At).Abs() < reuse.For
}

func (c confirmations) with(digest, mark string, now time.Time) confirmations {
	others := slices.DeleteFunc(c.Marks, func(m confirmation) bool { return m.Mark == mark })
	return confirmations{digest, append([]confirmation{{mark, now}}, others[:min(len(others), maxMarks-1)]...)}
}
