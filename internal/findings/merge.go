package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// maxRivals is how many different findings on one line a report is compared with, which keeps merging linear.
// Reports that say exactly the same are merged however many there are.
const maxRivals = 32

// Merge makes one finding of the reports of one fault, across jobs, origins and tested texts, and gives each an ID.
// The findings keep the order in which they were first reported.
func Merge(found []ci.Finding, texts map[string][]byte) []ci.Finding {
	groups := groupsOf(found, texts)
	merged := make([]ci.Finding, len(groups))
	for i, g := range groups {
		merged[i] = g.combine(texts)
	}
	identify(merged, texts)
	return merged
}

func groupsOf(found []ci.Finding, texts map[string][]byte) []*group {
	anchors := newAnchors(texts)
	groups := identical(reportsOf(found, anchors))
	// A report is paired with one in its own column before any other is considered.
	groups = join(groups, onOneLine(anchors), func(a, b *report) bool { return a.Column == b.Column && alike(a, b) })
	groups = join(groups, onOneLine(anchors), alike)
	groups = join(groups, testInFile, oneTest)
	groups = join(groups, testInJob, oneTestOfJob)
	return joinApproximate(groups)
}

func reportsOf(found []ci.Finding, anchors *anchors) []*report {
	// Every job of a matrix says the same.
	type wording struct {
		rule, message        string
		onWorkflow, unplaced bool
	}
	claims := map[wording]claim{}
	reports := make([]report, len(found))
	pointers := make([]*report, len(found))
	for i := range found {
		f := &found[i]
		key := wording{f.Rule, f.Message, f.OnWorkflow, f.Unplaced}
		c, known := claims[key]
		if f.Test != nil || f.Fix != nil {
			c = claimOf(f)
		} else if !known {
			c = claimOf(f)
			claims[key] = c
		}
		reports[i] = report{f, c, anchors.of(f.Location), i}
		pointers[i] = &reports[i]
	}
	return pointers
}

// A group is the reports of one fault.
type group struct {
	reports []*report
	// sources is made when first needed.
	sources map[source]bool
}

type source struct {
	job    int64
	origin ci.Origin
}

func (g *group) first() *report { return g.reports[0] }

func (g *group) sourceSet() map[source]bool {
	if g.sources == nil {
		g.sources = map[source]bool{}
		for _, r := range g.reports {
			if len(r.Jobs) == 0 {
				g.sources[source{0, r.Origin}] = true
			}
			for _, job := range r.Jobs {
				g.sources[source{job, r.Origin}] = true
			}
		}
	}
	return g.sources
}

// rivals reports whether one source has listed both, and so holds them to be two.
func (g *group) rivals(other *group) bool {
	known := g.sourceSet()
	for s := range other.sourceSet() {
		if known[s] {
			return true
		}
	}
	return false
}

func (g *group) absorb(other *group) {
	for s := range other.sourceSet() {
		g.sourceSet()[s] = true
	}
	g.reports = append(g.reports, other.reports...)
}

type exactKey struct {
	anchor anchor
	claim  claim
	column int
}

func (r *report) key() exactKey {
	if r.test != "" {
		return exactKey{anchor: r.anchor, claim: claim{test: r.test + r.Test.Suite}}
	}
	return exactKey{r.anchor, r.claim, r.Column}
}

func identical(reports []*report) (groups []*group) {
	byKey := map[exactKey]*group{}
	for _, r := range reports {
		g := byKey[r.key()]
		if g == nil {
			g = &group{}
			byKey[r.key()] = g
			groups = append(groups, g)
		}
		g.reports = append(g.reports, r)
	}
	return groups
}

// join adds each group to the first earlier one of its bucket that is the same.
func join[K comparable](groups []*group, bucket func(*report) (K, bool), same func(a, b *report) bool) (kept []*group) {
	buckets := map[K][]*group{}
	for _, g := range groups {
		key, ok := bucket(g.first())
		earlier := buckets[key]
		if i := slices.IndexFunc(earlier, func(e *group) bool { return ok && same(e.first(), g.first()) && !e.rivals(g) }); i >= 0 {
			earlier[i].absorb(g)
			continue
		}
		if ok && len(earlier) < maxRivals {
			buckets[key] = append(earlier, g)
		}
		kept = append(kept, g)
	}
	return kept
}

// onOneLine takes a line whose text could not be had for that line of the file's first known text.
func onOneLine(anchors *anchors) func(*report) (anchor, bool) {
	return func(r *report) (anchor, bool) {
		at := r.anchor
		if versions := anchors.versions[at.path]; at.text == "" && at.line != 0 && len(versions) > 0 {
			at.text = versions[0]
		}
		return at, true
	}
}

// A test is one finding even where it fails on another line in another job.
func testInFile(r *report) ([2]string, bool) { return [2]string{r.Path, r.test}, r.test != "" }

// Sources name a suite each in their own way.
func oneTest(a, b *report) bool { return a.Origin != b.Origin || a.Test.Suite == b.Test.Suite }

// A reporter may put its annotation on the code under test, and the log's finding is in the test's file.
func testInJob(r *report) (string, bool) {
	if r.test == "" {
		return "", false
	}
	return fmt.Sprint(r.Jobs, r.test), true
}

// oneTestOfJob also takes the log's word where the annotation's stack never reached the test's file.
func oneTestOfJob(a, b *report) bool {
	return a.Origin != b.Origin && (a.Test.Suite != "" && a.Test.Suite == b.Test.Suite ||
		slices.ContainsFunc(b.Related, func(r ci.Related) bool { return r.Path == a.Path && r.Line == a.Line }))
}

// joinApproximate pairs findings whose lines cannot be tracked with exact ones that say the same in
// the same file, where there are as many of each. Otherwise a fault would show twice, once on a wrong line.
func joinApproximate(groups []*group) []*group {
	type sides struct{ exact, approximate []*group }
	byClaim := map[exactKey]*sides{}
	for _, g := range groups {
		key := exactKey{anchor{path: g.first().Path}, g.first().claim, g.first().Column}
		if byClaim[key] == nil {
			byClaim[key] = &sides{}
		}
		if s := byClaim[key]; slices.ContainsFunc(g.reports, func(r *report) bool { return !r.Approximate }) {
			s.exact = append(s.exact, g)
		} else {
			s.approximate = append(s.approximate, g)
		}
	}
	byLine := func(a, b *group) int { return cmp.Compare(a.first().Line, b.first().Line) }
	absorbed := map[*group]bool{}
	for key, s := range byClaim {
		if key.claim.ownWords || len(s.exact) != len(s.approximate) {
			continue
		}
		slices.SortStableFunc(s.exact, byLine)
		slices.SortStableFunc(s.approximate, byLine)
		for i, g := range s.approximate {
			if !s.exact[i].rivals(g) {
				s.exact[i].absorb(g)
				absorbed[g] = true
			}
		}
	}
	return slices.DeleteFunc(groups, func(g *group) bool { return absorbed[g] })
}
