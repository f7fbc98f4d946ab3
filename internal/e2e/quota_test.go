package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// A poll asks for the branch's tip once, so that request marks its start.
const pollMark = "git/ref/heads/fix"

// awaitPolls returns once so many more polls have started.
func (r *runner) awaitPolls(count int) {
	hold := r.GitHub.Hold(pollMark)
	for range count {
		select {
		case <-hold.Arrived:
		case <-r.patience().Done():
			r.t.Fatal("the server stopped polling")
		}
		next := r.GitHub.Hold(pollMark)
		hold.Release()
		hold = next
	}
	hold.Release()
}

func (r *runner) must(script string) {
	r.t.Helper()
	if err := r.Do(script); err != nil {
		r.t.Fatal(err)
	}
}

func TestIdlePollsAreFreeAndDoNotGrowWithJobs(t *testing.T) {
	const polls, mostForEachPoll = 10, 6
	for _, jobs := range []int{3, 450} {
		t.Run(fmt.Sprint(jobs, " jobs"), func(t *testing.T) {
			t.Parallel()
			r := newRunner(t, []byte("-- app.py --\na = 1\n"))
			r.must(fmt.Sprintf(`busy
pass lint
branch fix
commit One
push
pull 7
fail backend
  ::error file=app.py,line=1::Carried over
commit Two
push
run ci
  - {name: "job {1..%d}", steps: [{run: make}]}
  - {name: lint, steps: [{run: make, exit: 1, output: "::error file=app.py,line=1::Fault"}]}
serve idlePollSeconds=0.05
refresh`, jobs))
			r.awaitPolls(2)
			r.GitHub.ForgetRequests()
			r.awaitPolls(polls)

			requests, started := r.GitHub.Requests(), 0
			for _, request := range requests {
				if request.Charged || request.Status != 304 {
					t.Errorf("an idle poll spent quota: %s", describe(request))
				}
				if strings.Contains(request.URL, pollMark) {
					started++
				}
			}
			if started < polls-1 || len(requests) > (started+2)*mostForEachPoll {
				t.Errorf("%d polls took %d requests", started, len(requests))
			}
		})
	}
}
