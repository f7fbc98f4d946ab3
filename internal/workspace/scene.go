package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/filter"
	"github.com/ci-lsp/ci-lsp/internal/gitrepo"
	"github.com/ci-lsp/ci-lsp/internal/view"
)

// The kinds of problem that arise here and not in a report.
const (
	notAnswered  ci.ProblemKind = "not-answered"
	tooManyFiles ci.ProblemKind = "too-many-files"
)

// scene is a snapshot with all that placing it needs from the disk and from git.
type scene struct {
	snapshot  *ci.Snapshot
	selection view.Selection
	// files is asked for names only. texts holds what was read through it.
	files view.Files
	texts map[string]diskText
	// referrers lists, for a file, those whose findings have related places in it.
	referrers map[string][]string
	problems  []ci.Problem
	maxFiles  int
	dismissed bool
}

type diskText struct {
	text []byte
	err  error
}

// unknown is a checkout's snapshot until git has been asked.
var unknown = placeholder("")

// placeholder stands for a branch until there is an answer, and must not look like a clean one.
func placeholder(branch string) *ci.Snapshot {
	return &ci.Snapshot{
		Target: ci.Target{Branch: branch}, State: ci.Unknown,
		Problems: []ci.Problem{{Kind: notAnswered, Text: "GitHub has not answered yet."}},
	}
}

func isPlaceholder(snapshot *ci.Snapshot) bool {
	return len(snapshot.Problems) == 1 && snapshot.Problems[0].Kind == notAnswered
}

func emptyScene() *scene { return &scene{snapshot: unknown} }

// survey reads what a snapshot needs, and returns it with a watch on the files that it read.
func survey(ctx context.Context, repo *gitrepo.Repo, snapshot *ci.Snapshot, settings *Settings, dismissals *filter.Dismissals) (*scene, *watch) {
	s := &scene{snapshot: snapshot, texts: map[string]diskText{}, referrers: map[string][]string{}, maxFiles: settings.MaxFiles}
	w := &watch{repo: repo, stamps: map[string]fileStamp{}, tested: map[string][]byte{}}
	if repo == nil {
		return s, w
	}
	w.rules = stampOf(repo, filter.FileName)
	s.files = view.Disk(ctx, repo, snapshot)
	w.files = s.files
	s.selection = view.NewPlacer(snapshot, s.files).Select(s.chooseFilter(ctx, repo, settings, dismissals))
	isDismissed := filter.Filter{Dismissals: dismissals}.For(snapshot)
	s.dismissed = slices.ContainsFunc(snapshot.Findings, func(f ci.Finding) bool { return isDismissed(&f, f.Path) })
	for _, problem := range s.selection.Problems {
		s.problems = append(s.problems, ci.Problem{Text: problem})
	}
	for path, findings := range s.selection.ByPath {
		for _, finding := range findings {
			if path != "" {
				s.read(w, finding.Location)
			}
			for _, related := range finding.Related {
				s.refer(path, s.read(w, related.Location))
			}
		}
	}
	return s, w
}

func (s *scene) chooseFilter(ctx context.Context, repo *gitrepo.Repo, settings *Settings, dismissals *filter.Dismissals) filter.Filter {
	rules, err := filter.Load(repo.Root())
	if err != nil {
		s.problems = append(s.problems, ci.Problem{Text: err.Error()})
	}
	if settings.ShowHidden {
		return filter.Filter{}
	}
	chosen := filter.Filter{
		Rules: rules, MinSeverity: settings.MinSeverity, Ignore: settings.Ignore, OnlyNew: settings.OnlyNew, Dismissals: dismissals,
	}
	if settings.OnlyChanged && len(s.snapshot.Findings) > 0 {
		if changed, err := repo.Changed(ctx, s.snapshot.BaseCommit); err == nil {
			chosen.Changed = filter.Set(changed)
		} else {
			s.problems = append(s.problems, ci.Problem{Text: fmt.Sprintf("onlyChanged hides nothing for now: %v.", err)})
		}
	}
	return chosen
}

// read reads a location's file once, and returns its present name.
func (s *scene) read(w *watch, location ci.Location) string {
	path := s.files.Path(location.Path)
	if _, read := s.texts[path]; !read && path != "" {
		w.add(location.Path)
		w.add(path)
		w.tested[path] = s.snapshot.Texts[location.Text]
		s.texts[path] = w.read(path)
	}
	return path
}

func (s *scene) refer(from, to string) {
	if known := s.referrers[to]; len(known) == 0 || known[len(known)-1] != from {
		s.referrers[to] = append(known, from)
	}
}

// timestampGrain is the coarsest clock of a file system in common use.
const timestampGrain = 2 * time.Second

// fileStamp changes when a file may have. The zero value is a missing file.
type fileStamp struct {
	exists         bool
	size, modified int64
	mode           fs.FileMode
	// fresh marks a file that could be written again with no change to the rest. Its lapse brings one more read.
	fresh bool
}

func stampOf(repo *gitrepo.Repo, path string) fileStamp {
	info, err := repo.StatPresent(path)
	if err != nil {
		return fileStamp{}
	}
	return fileStamp{
		exists: true, size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode(),
		fresh: time.Since(info.ModTime()).Abs() < timestampGrain,
	}
}

// watch finds changes to a scene's files by polling, since not every editor watches files for us.
type watch struct {
	repo   *gitrepo.Repo
	files  view.Files
	rules  fileStamp
	paths  []string
	stamps map[string]fileStamp
	// tested holds a tested text of each file that is read.
	tested map[string][]byte
	// next is where in paths the next look begins.
	next int
}

func (w *watch) add(path string) {
	if _, known := w.stamps[path]; !known {
		w.paths, w.stamps[path] = append(w.paths, path), stampOf(w.repo, path)
	}
}

func (w *watch) read(path string) diskText {
	text, err := w.files.Read(path)
	// Most files are as CI tested them, and need not be held twice.
	if bytes.Equal(text, w.tested[path]) {
		text = w.tested[path]
	}
	return diskText{text, err}
}

// some returns the next paths in turn, at most limit of them.
func (w *watch) some(limit int) []string {
	paths := make([]string, min(limit, len(w.paths)))
	for i := range paths {
		paths[i], w.next = w.paths[w.next], (w.next+1)%len(w.paths)
	}
	return paths
}

// look reads those of the paths that have changed. It gives up, with reshaped set, when a file has
// come or gone or the shared filters have changed, which calls for a new survey.
func (w *watch) look(paths []string) (changed map[string]diskText, reshaped bool) {
	if w.repo == nil {
		return nil, false
	}
	if stampOf(w.repo, filter.FileName) != w.rules {
		return nil, true
	}
	changed = map[string]diskText{}
	for _, path := range paths {
		before, watched := w.stamps[path]
		if !watched {
			continue
		}
		switch now := stampOf(w.repo, path); {
		case now.exists != before.exists:
			return nil, true
		case now != before:
			w.stamps[path], changed[path] = now, w.read(path)
		}
	}
	return changed, false
}
