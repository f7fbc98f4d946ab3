package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	then := time.Now().Add(-by)
	must(t, os.Chtimes(path, then, then))
}

func wantUnderCap(t *testing.T, s *Store) {
	t.Helper()
	if size := totalSize(listFiles(s.path(entriesFolder))) + totalSize(listFiles(s.path(exportsFolder))); size > s.maxSize {
		t.Fatalf("the cache holds %d bytes, over its cap of %d", size, s.maxSize)
	}
}

func TestOverTheCapLogsGoLeastRecentlyUsedFirst(t *testing.T) {
	t.Setenv("CI_LSP_CACHE_MB", "4")
	dir, log := t.TempDir(), noise(1, 300<<10)
	s := Open(dir)
	records := map[string][]byte{"dismissals": []byte("precious"), "snapshot": noise(2, 400<<10)}
	for key, record := range records {
		must(t, s.Put(key, record))
		age(t, s.entryPath(key), 400*24*time.Hour)
	}
	must(t, stream(s, "often read", log))
	exported, err := export(s, "job", "job.log", log)
	must(t, err)
	age(t, exported, 99*time.Hour)

	for i := range 40 {
		age(t, s.entryPath("often read"), 200*time.Hour)
		wantEntry(t, s, "often read", log)
		// A new store each time is a process that writes little and ends.
		must(t, stream(Open(dir), fmt.Sprint(i), log))
		age(t, s.entryPath(fmt.Sprint(i)), time.Duration(50-i)*time.Hour)
		wantUnderCap(t, s)
	}
	for key, record := range records {
		wantEntry(t, s, key, record)
	}
	wantEntry(t, s, "39", log)
	wantEntry(t, s, "32", log)
	wantMiss(t, s, "20")
	if _, err := os.Stat(filepath.Dir(exported)); err == nil {
		t.Error("the old export's folder is still there")
	}
}

func TestRecordsCannotCrowdOutLogs(t *testing.T) {
	t.Setenv("CI_LSP_CACHE_MB", "1")
	s, log := Open(t.TempDir()), noise(1, 300<<10)
	must(t, stream(s, "log", log))
	for i := range 400 {
		must(t, s.Put(fmt.Sprint(i), nil))
		age(t, s.entryPath(fmt.Sprint(i)), time.Duration(400-i)*time.Hour)
	}
	wantUnderCap(t, s)
	wantEntry(t, s, "log", log)
	wantEntry(t, s, "399", nil)
	wantMiss(t, s, "0")
}

func TestAnEntryOverTheCapLastsUntilTheNextSweep(t *testing.T) {
	t.Setenv("CI_LSP_CACHE_MB", "1")
	s, log := Open(t.TempDir()), noise(1, 3<<20)
	must(t, s.Put("snapshot", []byte("precious")))
	must(t, stream(s, "huge", log))
	wantEntry(t, s, "huge", log)
	must(t, stream(s, "next", log[:300<<10]))
	wantMiss(t, s, "huge")
	wantEntry(t, s, "snapshot", []byte("precious"))
}

func TestTheDailySweepTakesOnlyAbandonedTemporaryFiles(t *testing.T) {
	s := Open(t.TempDir())
	must(t, s.Put("key", nil))
	abandoned, inUse, foreign := s.path(tempFolder, "1"), s.path(tempFolder, "2"), filepath.Join(s.Dir(), "notes.txt")
	for _, path := range []string{abandoned, inUse, foreign} {
		must(t, os.WriteFile(path, nil, 0o600))
	}
	age(t, abandoned, 2*abandonedAfter)
	age(t, foreign, 1000*time.Hour)

	must(t, Open(s.Dir()).Put("key", nil))
	if _, err := os.Stat(abandoned); err != nil {
		t.Error("a small write swept although no sweep was due")
	}
	age(t, s.path(sweptFile), sweepEvery+time.Hour)
	must(t, Open(s.Dir()).Put("key", nil))
	for path, want := range map[string]bool{abandoned: false, inUse: true, foreign: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: kept is %t, want %t", path, err == nil, want)
		}
	}
}

func TestANonsenseCapIsTheDefault(t *testing.T) {
	for _, given := range []string{"", "0", "-5", "lots", "99999999999999999999"} {
		t.Setenv("CI_LSP_CACHE_MB", given)
		if got := Open(t.TempDir()).maxSize; got != defaultMaxSize {
			t.Errorf("CI_LSP_CACHE_MB=%q gives a cap of %d", given, got)
		}
	}
}
