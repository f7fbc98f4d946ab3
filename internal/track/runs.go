package track

import (
	"slices"
	"strings"
)

func (a *aligner) pairable(old, now int) bool {
	return a.old.ids[old] == a.now.ids[now] && a.to[old] == none && a.from[now] == none
}

// grow extends seeds, and the region's two ends, over the equal lines around them. That is how a
// repeated line is placed: by the unique line that it is joined to. No two of the runs overlap.
func (a *aligner) grow(within region, seeds []run) []run {
	// A lone "else:" that stands once in each text is as likely chance as not.
	seeds = slices.DeleteFunc(seeds, func(s run) bool {
		return s.length == 1 && !substantial(a.old.lines[s.old]) && !a.hasCompany(within, s)
	})
	seededOld, seededNow := make([]bool, within.oldEnd-within.old), make([]bool, within.nowEnd-within.now)
	for _, s := range seeds {
		for i := range s.length {
			seededOld[s.old+i-within.old], seededNow[s.now+i-within.now] = true, true
		}
	}
	free := func(old, now int) bool {
		return within.holds(old, now) && a.pairable(old, now) && !seededOld[old-within.old] && !seededNow[now-within.now]
	}
	var runs []run
	for _, r := range slices.Concat([]run{{old: within.old, now: within.now}}, seeds, []run{{old: within.oldEnd, now: within.nowEnd}}) {
		if last := len(runs) - 1; last >= 0 && runs[last].oldEnd() == r.old && runs[last].nowEnd() == r.now {
			r = run{runs[last].old, runs[last].now, runs[last].length + r.length}
			runs = runs[:last]
		} else {
			for free(r.old-1, r.now-1) {
				r = run{r.old - 1, r.now - 1, r.length + 1}
			}
		}
		for free(r.oldEnd(), r.nowEnd()) {
			r.length++
		}
		runs = append(runs, r)
	}
	runs = a.separate(runs, a.old.lines, func(r run) int { return r.old })
	return a.separate(runs, a.now.lines, func(r run) int { return r.now })
}

func (r region) holds(old, now int) bool {
	return r.old <= old && old < r.oldEnd && r.now <= now && now < r.nowEnd
}

// hasCompany reports whether a line next to a seed is the same in both texts too, and not blank.
func (a *aligner) hasCompany(within region, seed run) bool {
	same := func(old, now int) bool {
		return within.holds(old, now) && a.pairable(old, now) && content(a.old.lines[old]) != ""
	}
	return same(seed.old-1, seed.now-1) || same(seed.oldEnd(), seed.nowEnd())
}

// separate shares out the lines of one side that two runs both claim, as happens when an inserted or
// deleted block starts or ends like its neighbour. start gives a run's first line on that side.
func (a *aligner) separate(runs []run, lines []string, start func(run) int) []run {
	empty := func(r run) bool { return r.length <= 0 }
	runs = slices.DeleteFunc(runs, empty)
	slices.SortStableFunc(runs, func(x, y run) int { return start(x) - start(y) })
	var apart []run
	for _, after := range runs {
		if len(apart) > 0 {
			before := &apart[len(apart)-1]
			end := start(*before) + before.length
			if start(after)+after.length < end {
				continue
			}
			if start(after) < end {
				cut := a.bestCut(*before, after, lines, start)
				lost := cut - start(after)
				before.length = cut - start(*before)
				after = run{after.old + lost, after.now + lost, after.length - lost}
			}
		}
		apart = append(apart, after)
	}
	return slices.DeleteFunc(apart, empty)
}

// bestCut picks the line at which after takes over from before. Lines should keep their indentation,
// and people insert and delete whole blocks.
func (a *aligner) bestCut(before, after run, lines []string, start func(run) int) int {
	const reindentCost = 1000
	reindented := func(r run, line int) int {
		if i := line - start(r); a.old.lines[r.old+i] != a.now.lines[r.now+i] {
			return reindentCost
		}
		return 0
	}
	first, last := max(start(after), start(before)), start(before)+before.length
	best, leastCost, shifted := first, cutCost(lines, first), 0
	for cut := first + 1; cut <= last; cut++ {
		shifted += reindented(before, cut-1) - reindented(after, cut-1)
		if cost := shifted + cutCost(lines, cut); cost <= leastCost {
			best, leastCost = cut, cost
		}
	}
	return best
}

// cutCost is low where a block starts: after a blank line, with little indentation, not at a closing bracket.
func cutCost(lines []string, cut int) int {
	const insideBlock, noBlankBefore = 200, 100
	if cut == 0 || cut == len(lines) {
		return 0
	}
	line := content(lines[cut])
	cost := min(indentation(lines[cut]), noBlankBefore-1)
	switch {
	case line == "":
		return noBlankBefore
	case strings.ContainsAny(line[:1], "})]") || line == "end":
		return cost + insideBlock
	case content(lines[cut-1]) != "":
		return cost + noBlankBefore
	}
	return cost
}
