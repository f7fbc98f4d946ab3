package logscan

import (
	"fmt"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/toolout"
)

// maxNamedTests bounds the names in the sentence of UnplacedTests.
const maxNamedTests = 5

// UnplacedTests returns a sentence about the failed tests that Locate found no line for, or "".
// It covers only the steps that other errors explain: the rest show their telling lines anyway.
func (l *Log) UnplacedTests(located []Located) string {
	explained, known := map[int]bool{}, map[string]bool{"": true}
	ginkgo := false
	for _, f := range located {
		explained[f.Step] = explained[f.Step] || f.Severity == ci.Error
		if f.Test != nil {
			known[f.Test.Name], ginkgo = true, ginkgo || f.Test.Runner == "ginkgo"
		}
	}
	var names []string
	for _, r := range l.Reports {
		// The Go test that runs Ginkgo's specs fails with them.
		if r.Test == nil || r.Severity != ci.Error || !explained[r.Step] || !l.mayHaveFailed(r.Step) || ginkgo && r.Message == "" {
			continue
		}
		if name := safetext.Plain(r.Test.Name); !known[name] {
			known[name] = true
			names = append(names, toolout.Clip(safetext.Line(name), toolout.MaxQuotedBytes))
		}
	}
	switch count := len(names); {
	case count == 0:
		return ""
	case count == 1:
		return fmt.Sprintf("The failed test %s has no line in this repository; see the log.", names[0])
	case count > maxNamedTests:
		names = append(names[:maxNamedTests], "…")
		fallthrough
	default:
		return fmt.Sprintf("%d failed tests have no line in this repository (%s); see the log.", count, strings.Join(names, ", "))
	}
}
