package server

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// logLine is where to open a job's log: at the named finding, or else at the job's most important one.
func (s subject) logLine(job ci.Job, logFile string) int {
	finding := s.finding
	if finding == nil {
		candidates := slices.Concat(s.findingsAtPath(), s.Findings)
		if i := slices.IndexFunc(candidates, func(f view.Finding) bool { return slices.Contains(f.Jobs, job.ID) }); i >= 0 {
			finding = candidates[i].Finding
		}
	}
	if finding == nil {
		return searchLog(logFile, "##[error]", "")
	}
	if finding.LogLine > 0 && slices.Index(finding.Jobs, job.ID) == 0 {
		return finding.LogLine
	}
	// The line is not known in a sibling's log, nor in one that was never scanned, such as a passed job's.
	message, _, _ := strings.Cut(strings.TrimSpace(finding.Message), "\n")
	return searchLog(logFile, message, fmt.Sprintf("%s:%d", path.Base(finding.Path), finding.Line))
}

// searchLog is the first line that holds a text and a hint, or else the text alone, or else line 1.
func searchLog(logFile, text, hint string) int {
	file, err := os.Open(logFile)
	if err != nil {
		return 1
	}
	defer file.Close()
	lines, wanted, best := bufio.NewReaderSize(file, 64<<10), []byte(text), 0
	for number := 1; ; {
		piece, err := lines.ReadSlice('\n')
		if bytes.Contains(piece, wanted) {
			if bytes.Contains(piece, []byte(hint)) {
				return number
			}
			best = cmp.Or(best, number)
		}
		if err == nil {
			number++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return max(best, 1)
		}
	}
}
