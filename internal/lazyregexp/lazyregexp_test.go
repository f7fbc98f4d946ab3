package lazyregexp

import "testing"

func TestABadPatternStopsATestAtOnce(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the pattern was not compiled")
		}
	}()
	New("(")
}
