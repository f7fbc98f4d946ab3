package findings

import (
	"slices"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/track"
)

// maxVersions is how many tested texts of one file are compared with each other.
const maxVersions = 8

// An anchor names a line of code, whichever version of its file a job tested.
type anchor struct {
	path, text string
	line       int
}

// anchors gives one line the same anchor in every text where it stands unchanged.
type anchors struct {
	texts map[string][]byte
	// versions are the keys of each file's texts, in the order met.
	versions map[string][]string
	mappings map[[2]string]*track.Mapping
}

func newAnchors(texts map[string][]byte) *anchors {
	return &anchors{texts, map[string][]string{}, map[[2]string]*track.Mapping{}}
}

func (a *anchors) has(text string) bool {
	_, ok := a.texts[text]
	return ok
}

// of is the line's place in the first version that has it.
func (a *anchors) of(at ci.Location) anchor {
	if at.Line == 0 {
		return anchor{path: at.Path}
	}
	if !a.has(at.Text) {
		return anchor{at.Path, "", at.Line}
	}
	versions := a.versions[at.Path]
	for _, version := range versions {
		if line, ok := a.move(at, version); ok {
			return anchor{at.Path, version, line}
		}
	}
	if len(versions) < maxVersions && !slices.Contains(versions, at.Text) {
		a.versions[at.Path] = append(versions, at.Text)
	}
	return anchor{at.Path, at.Text, at.Line}
}

func (a *anchors) move(at ci.Location, to string) (line int, unchanged bool) {
	if at.Text == to {
		return at.Line, true
	}
	key := [2]string{at.Text, to}
	if a.mappings[key] == nil {
		a.mappings[key] = track.Map(a.texts[at.Text], a.texts[to])
	}
	line, placement := a.mappings[key].Line(at.Line)
	return line, placement == ci.Exact
}
