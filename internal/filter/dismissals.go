package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/ci-lsp/ci-lsp/cache"
	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// MaxDismissals is how many dismissals a checkout keeps. Older ones lapse.
const MaxDismissals = 1000

// Scope says what to dismiss: the findings that match each field that is set. The zero value is all.
type Scope struct {
	Finding string `json:"finding,omitempty"`
	// Path is the name that CI tested: ci.Finding.Path.
	Path string `json:"path,omitempty"`
	Job  int64  `json:"-"`
}

// dismissal names the executions that it was made for, so it lapses by itself when a job runs again,
// and still holds when the user comes back from another branch.
type dismissal struct {
	Scope
	// Execution is set for the dismissal of a job, which hides a finding whoever else reports it.
	Execution  int64   `json:"execution,omitempty"`
	Executions []int64 `json:"executions,omitempty"`
	// Commits stands in for Executions where a finding has no job, as with code scanning.
	Commits []string `json:"commits,omitempty"`
}

// Dismissals are what the user has dismissed in one checkout. They are safe for concurrent use.
type Dismissals struct {
	store *cache.Store
	key   string

	mu     sync.Mutex
	stored []byte
	list   []dismissal
}

// OpenDismissals reads the dismissals of the checkout at root.
func OpenDismissals(store *cache.Store, root string) *Dismissals {
	d := &Dismissals{store: store, key: "dismissals/" + root}
	d.Reload()
	return d
}

// Reload picks up what another editor window has dismissed or restored, and reports whether there was any.
func (d *Dismissals) Reload() (changed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reload()
}

func (d *Dismissals) reload() bool {
	stored, _ := d.store.Get(d.key)
	if bytes.Equal(stored, d.stored) {
		return false
	}
	d.stored, d.list = stored, nil
	if json.Unmarshal(stored, &d.list) != nil {
		d.list = nil
	}
	return true
}

// Dismiss hides findings until their job next runs, and counts them. After an error they are hidden
// all the same, but only until the process ends.
func (d *Dismissals) Dismiss(snapshot *ci.Snapshot, scope Scope) (int, error) {
	made, count := newDismissal(snapshot, scope)
	if count == 0 {
		return 0, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reload()
	d.list = slices.Concat(d.list[max(len(d.list)+1-MaxDismissals, 0):], []dismissal{made})
	var err error
	if d.stored, err = json.Marshal(d.list); err == nil {
		err = d.store.Put(d.key, d.stored)
	}
	if err != nil {
		return count, fmt.Errorf("The dismissal will not survive a restart: %w.", err)
	}
	return count, nil
}

// Restore undoes all dismissals.
func (d *Dismissals) Restore() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stored, d.list = nil, nil
	d.store.Delete(d.key)
}

func (s Scope) names(finding *ci.Finding) bool {
	return (s.Finding == "" || s.Finding == finding.ID) && (s.Path == "" || s.Path == finding.Path)
}

func newDismissal(snapshot *ci.Snapshot, scope Scope) (made dismissal, count int) {
	type attempt struct {
		run    int64
		number int
	}
	jobs, reporting, attempts := jobsByID(snapshot), map[int64]bool{}, map[attempt]bool{}
	made.Scope = scope
	for i := range snapshot.Findings {
		finding := &snapshot.Findings[i]
		if !scope.names(finding) || scope.Job != 0 && !slices.Contains(finding.Jobs, scope.Job) {
			continue
		}
		count++
		if len(finding.Jobs) == 0 && !slices.Contains(made.Commits, finding.Commit) {
			made.Commits = append(made.Commits, finding.Commit)
		}
		for _, id := range finding.Jobs {
			reporting[id], attempts[attempt{jobs[id].RunID, jobs[id].Attempt}] = true, true
		}
	}
	if scope.Job != 0 {
		made.Execution = jobs[scope.Job].Execution()
		return made, count
	}
	// A matrix sibling that is still running will say the same in a moment, which is no news.
	for _, job := range snapshot.Jobs {
		if reporting[job.ID] || job.RunID != 0 && attempts[attempt{job.RunID, job.Attempt}] {
			made.Executions = append(made.Executions, job.Execution())
		}
	}
	slices.Sort(made.Executions)
	return made, count
}

func (d *Dismissals) test(jobs map[int64]ci.Job) func(*ci.Finding) bool {
	var list []dismissal
	if d != nil {
		d.mu.Lock()
		list = d.list
		d.mu.Unlock()
	}
	return func(finding *ci.Finding) bool {
		for i := range list {
			if list[i].names(finding) && list[i].holds(finding, jobs) {
				return true
			}
		}
		return false
	}
}

func (d *dismissal) holds(finding *ci.Finding, jobs map[int64]ci.Job) bool {
	switch {
	case d.Execution != 0:
		return slices.ContainsFunc(finding.Jobs, func(id int64) bool { return jobs[id].Execution() == d.Execution })
	case len(finding.Jobs) == 0:
		return slices.Contains(d.Commits, finding.Commit)
	}
	return !slices.ContainsFunc(finding.Jobs, func(id int64) bool {
		_, known := slices.BinarySearch(d.Executions, jobs[id].Execution())
		return !known
	})
}
