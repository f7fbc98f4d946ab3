package logscan

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// benchLines are the kinds of line that fill big logs. Each %d is the line's number.
var benchLines = map[string][]string{
	"noise": {
		"2024-01-19T13:51:10.557605895-08:00 (Worker pid=3381) (28750, %d, 13)",
		"INFO 01-19 13:51:10 engine.py:72] started request %d",
		"\x1b[32mtests/test_api.py::test_get[%d] PASSED\x1b[0m                      [ 12%%]",
		"#19 11.02 Downloading widgets-1.%d.tar.gz (1.2 MB)",
		"[%d/9000] Building CXX object src/CMakeFiles/widgets.dir/shelf.cpp.o",
	},
	"go test": {"=== RUN   TestShelf/case_%d", "    shelf_test.go:14: counted %d items", "--- PASS: TestShelf/case_%d (0.00s)"},
	"stacks": {
		"java.io.IOException: retry %d", "\tat com.acme.Shelf.count(Shelf.java:%d)", "\tat java.base/java.lang.Thread.run(Thread.java:%d)",
		"    at count (/home/runner/work/widgets/widgets/src/shelf.js:%d:5)",
	},
	"findings": {"src/shelf.py:%d:81: E501 Line too long (104 > 80)", "src/shelf.c:%d:5: warning: unused variable 'n' [-Wunused-variable]"},
}

func benchLog(lines []string, size int) []byte {
	var log bytes.Buffer
	for n := 0; log.Len() < size; n++ {
		fmt.Fprintf(&log, "2026-01-02T03:04:05.1234567Z "+lines[n%len(lines)]+"\n", n/len(lines)+1)
	}
	return log.Bytes()
}

func BenchmarkRead(b *testing.B) {
	for kind, lines := range benchLines {
		b.Run(strings.ReplaceAll(kind, " ", "-"), func(b *testing.B) {
			log := benchLog(lines, 10<<20)
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(b.Context(), bytes.NewReader(log), Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
