package workspace

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// gatherTime is how long a notice waits for those of other checkouts, so that they make one message.
const gatherTime = 1500 * time.Millisecond

// Notice is a sentence or two for the user.
type Notice struct {
	Severity ci.Severity
	Text     string
}

// crier keeps the checkouts of one editor from saying the same thing, or from all speaking at once.
type crier struct {
	listener Listener

	mu sync.Mutex
	// standing holds the keys of the problems that each worktree has now.
	standing map[*Worktree][]string
	gathered []Notice
	timer    *time.Timer
}

func newCrier(listener Listener) *crier {
	return &crier{listener: listener, standing: map[*Worktree][]string{}}
}

// arisen records a worktree's problems, and returns those that no worktree had until now.
func (c *crier) arisen(w *Worktree, snapshot *ci.Snapshot, problems []ci.Problem) []ci.Problem {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := map[string]bool{}
	for _, keys := range c.standing {
		for _, key := range keys {
			known[key] = true
		}
	}
	// An outage hides the other problems, and does not end them.
	if !snapshot.Stale {
		delete(c.standing, w)
	}
	var fresh []ci.Problem
	for _, problem := range problems {
		key := keyOf(snapshot, problem)
		if !known[key] {
			fresh = append(fresh, problem)
		}
		known[key] = true
		if !slices.Contains(c.standing[w], key) {
			c.standing[w] = append(c.standing[w], key)
		}
	}
	return fresh
}

// particulars are the numbers and the lists of quoted names in a sentence.
var particulars = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|\d+(?: more)?|, | and )+`)

// keyOf is the same for problems that the user would take for one: an outage, however its wording
// varies from request to request, or a sentence whose particulars change as more jobs end.
func keyOf(snapshot *ci.Snapshot, problem ci.Problem) string {
	switch kind := problem.Kind; {
	case kind == ci.Unreachable && snapshot.Stale, kind == ci.NoRun, kind == ci.LeftOut:
		return snapshot.Target.Repo.Host + " " + string(kind)
	case kind == badFilters:
		return problem.Text
	default:
		return particulars.ReplaceAllString(problem.Text, "#")
	}
}

// tell passes a notice on: at once if its checkout is alone, and otherwise with those that follow it closely.
func (c *crier) tell(notice Notice, alone bool) {
	if alone {
		c.listener.Tell(notice)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gathered = append(c.gathered, notice); len(c.gathered) == 1 {
		c.timer = time.AfterFunc(gatherTime, c.flush)
	}
}

func (c *crier) flush() {
	c.mu.Lock()
	gathered := c.gathered
	c.gathered = nil
	c.mu.Unlock()
	slices.SortStableFunc(gathered, func(a, b Notice) int { return a.Severity.Rank() - b.Severity.Rank() })
	notice := gathered[0]
	if others := len(gathered) - 1; others > 0 {
		notice.Text += fmt.Sprintf(" The status has %s.", count(others, "more notice"))
	}
	c.listener.Tell(notice)
}

func (c *crier) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
