package ci

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Snapshot is all that is known of a target's CI. It is never changed once it has been handed on.
type Snapshot struct {
	Target Target `json:"target"`
	State  State  `json:"state"`
	// Stale is set when GitHub could not be asked and the answer is the cache's.
	Stale    bool      `json:"stale,omitempty"`
	Jobs     []Job     `json:"jobs,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
	// Texts holds the tested text of the findings' files, so that placing them needs no I/O.
	Texts map[string][]byte `json:"texts,omitempty"`
	// BaseCommit is where the branch left its base branch, when that is known.
	BaseCommit string `json:"base_commit,omitempty"`
	// FetchedAt is when GitHub gave this answer.
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	// Revision changes whenever Jobs or Findings do.
	Revision string `json:"revision,omitempty"`
	// Active is set while something runs or is expected to start, so that polls should be quick.
	Active bool `json:"active,omitempty"`
	// NotBefore is the earliest that the next poll should be, where the quota is short.
	NotBefore time.Time `json:"-"`
}

// Job finds a job by its id.
func (s *Snapshot) Job(id int64) (Job, bool) {
	for _, job := range s.Jobs {
		if job.ID == id {
			return job, true
		}
	}
	return Job{}, false
}

// TextKey is the key of a text in Snapshot.Texts.
func TextKey(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// ProblemKind lets a client act on a problem without reading its sentence.
type ProblemKind string

// The kinds. The zero value is a gap in the answer that needs no action from a client.
const (
	// NotGitHub means that there is no git, repository or GitHub remote. An editor stays quiet about it.
	NotGitHub ProblemKind = "not-github"
	// NeedsToken means that signing in would help.
	NeedsToken ProblemKind = "needs-token"
	// Unreachable means that GitHub could not be asked, in whole or in part.
	Unreachable ProblemKind = "unreachable"
	// Denied means that the token may not read a part of the answer.
	Denied ProblemKind = "denied"
	// NoRun means that the branch, or its newest commit, has no CI.
	NoRun ProblemKind = "no-run"
	// LeftOut means that a download budget was reached, and that the rest can be asked for.
	LeftOut ProblemKind = "left-out"
)

// Problem is one thing that makes an answer incomplete.
type Problem struct {
	Kind ProblemKind `json:"kind,omitempty"`
	// Text is a sentence with the cause and the next step. It stays the same from poll to poll.
	Text string `json:"text"`
}
