package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/safetext"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// Quickfix writes "path:line:column: severity: message" for each finding that has a line.
// Columns count bytes, as Vim's do. What the format has no room for is in Caveats.
func Quickfix(w io.Writer, v view.View, o Options) error {
	out := bufio.NewWriter(w)
	for _, f := range v.Findings {
		if !f.At.Shown() {
			continue
		}
		line, column := f.At.Line, f.At.Start+1
		if o.beyondFile(f) {
			line, column = max(f.Line, 1), max(f.Column, 1)
		}
		fmt.Fprintf(out, "%s:%d:%d: %s: %s", o.path(f.At.Path), line, column, f.Severity, headline(f, f.Message))
		if label := ruleLabel(f); label != "" {
			fmt.Fprintf(out, " [%s]", label)
		}
		if tags := tagsOf(f); tags != "" {
			fmt.Fprintf(out, " (%s)", tags)
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func tagsOf(f view.Finding) string {
	tags := f.Tags()
	if f.At.Placement == ci.Approximate {
		tags = append(tags, "approximate line")
	}
	return safetext.Line(strings.Join(tags, "; "))
}

// Caveats are the sentences that keep a list of placed findings from looking complete when it is not.
// They belong on standard error, beside Quickfix.
func Caveats(v view.View) []string {
	var caveats []string
	for _, f := range v.Findings {
		if f.At.Placement == ci.Unplaced && len(caveats) < maxListed {
			caveats = append(caveats, fmt.Sprintf("No file here fits this %s: %s", f.Severity, unplacedLine(f)))
		}
	}
	counts := v.Counts()
	if more := counts.Unplaced - len(caveats); more > 0 {
		caveats = append(caveats, fmt.Sprintf("No file here fits %s; --format json lists them all.", count(more, "further finding")))
	}
	caveats = append(caveats, leftOut(counts)...)
	for _, problem := range v.Problems {
		caveats = append(caveats, safetext.Line(problem))
	}
	return caveats
}

func leftOut(counts view.Counts) []string {
	var sentences []string
	if counts.Gone > 0 {
		sentences = append(sentences, fmt.Sprintf("Not shown: %s on lines that were deleted or rewritten since CI ran.", count(counts.Gone, "finding")))
	}
	if counts.Hidden > 0 {
		sentences = append(sentences, fmt.Sprintf("%s hidden by filters or dismissals.", count(counts.Hidden, "finding")))
	}
	return sentences
}

// unplacedLine gives a finding with its place as CI printed it.
func unplacedLine(f view.Finding) string {
	message := clip(headline(f, f.Message), maxMessageWidth)
	switch {
	case f.Path == "":
		return message
	case f.Line == 0:
		return safetext.Line(f.Path) + ": " + message
	}
	return fmt.Sprintf("%s:%d: %s", safetext.Line(f.Path), f.Line, message)
}
