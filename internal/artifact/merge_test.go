package artifact

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/ci-lsp/ci-lsp/internal/findings"
	"github.com/ci-lsp/ci-lsp/internal/logscan"
	"github.com/ci-lsp/ci-lsp/internal/pathmap"
)

// Each log and its report are of the same run.
func TestAFindingInALogAndInAReportIsOne(t *testing.T) {
	for fixture, report := range map[string]string{
		"surefire": "surefire.xml", "googletest": "gtest.xml", "catch2": "catch2.xml", "phpunit": "phpunit.xml", "dotnet": "roslyn.sarif",
	} {
		archive, err := txtar.ParseFile("../toolout/testdata/" + fixture + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		log, err := logscan.Read(t.Context(), bytes.NewReader(archive.Files[0].Data), logscan.Options{})
		if err != nil {
			t.Fatal(err)
		}
		reported := findingsOf(t, sample(t, report), tree)
		both := slices.Clone(reported)
		for _, found := range logscan.Locate(log, pathmap.New(slices.Collect(maps.Keys(tree)), nil), nil) {
			both = append(both, found.Finding)
		}
		if merged := findings.Merge(both, nil); len(both) == len(reported) || len(merged) != len(reported) {
			t.Errorf("%s: %q became %q", fixture, summaries(both), summaries(merged))
		}
	}
}
