package server

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkKeystroke times an edit from its first byte to the client's receipt of the diagnostics that
// it moved. The server runs in this process.
func BenchmarkKeystroke(b *testing.B) {
	for _, size := range []struct{ findings, lines int }{{200, 5000}, {2000, 50000}} {
		b.Run(fmt.Sprintf("%d findings in %d lines", size.findings, size.lines), func(b *testing.B) {
			var text, annotations strings.Builder
			for line := 1; line <= size.lines; line++ {
				fmt.Fprintf(&text, "    total_%d = compute(first_argument, second_argument, %d)\n", line, line%97)
				if line%(size.lines/size.findings) == 0 {
					fmt.Fprintf(&annotations, "      - {path: app.py, line: %d, column: 5, title: Ruff (F841), message: Unused variable %[1]d}\n", line)
				}
			}
			w := newWorld(b, "run lint\n  - name: ruff\n    conclusion: failure\n    annotations:\n"+annotations.String()+"-- app.py --\n"+text.String())
			s, app := w.embed().initialize(w, nil), w.uri("app.py")
			s.open(app, text.String())
			s.execute("refresh")
			if shown := len(s.marks()); shown != size.findings {
				b.Fatalf("%d findings are shown", shown)
			}
			var times []time.Duration
			for b.Loop() {
				// A typist leaves the server idle between keys.
				time.Sleep(5 * time.Millisecond)
				s.forget()
				line := uint32(len(times) * 37 % (size.lines / 2))
				start := time.Now()
				s.edit(app, len(times)+2, span(line, 0, line, 0), "\n")
				s.until("diagnostics", func() bool { return len(s.messages()) > 0 })
				times = append(times, s.messages()[0].arrived.Sub(start))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

// BenchmarkIdle is the share of one core that the real binary takes, over 30 seconds in which nothing
// changes, with 20 checkouts open that each have findings in 50 files.
func BenchmarkIdle(b *testing.B) {
	var annotations, files strings.Builder
	for i := range 50 {
		fmt.Fprintf(&annotations, "      - {path: src/pkg/m%d.py, line: 1, message: Unused}\n", i)
		fmt.Fprintf(&files, "-- src/pkg/m%d.py --\nimport os\n", i)
	}
	w := newWorld(b, "run lint\n  - name: lint\n    conclusion: failure\n    annotations:\n"+annotations.String()+files.String())
	s := w.start(object{"workspaceFolders": w.clones(20)})
	s.execute("refresh")
	busy := func() (total time.Duration) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.pid))
		if len(threads) == 0 {
			b.Skip("this system does not give a thread's time in /proc")
		}
		for _, thread := range threads {
			var running time.Duration
			stat, _ := os.ReadFile(thread)
			_, _ = fmt.Sscan(string(stat), &running)
			total += running
		}
		return total
	}
	// Files that were written a moment ago are read once more.
	time.Sleep(5 * time.Second)
	before := busy()
	for b.Loop() {
		time.Sleep(30 * time.Second)
	}
	b.ReportMetric(100*(busy()-before).Seconds()/b.Elapsed().Seconds(), "%cpu")
}
