package toolout

import (
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/lazyregexp"
)

var cargoTriggers = []string{"\nCompiling ", "\nChecking ", "\nDocumenting ", "\nFinished "}

var cargoCrate = lazyregexp.New(`^(?:Compiling|Checking|Documenting) [\w-]+ v\S+ \(((?:/|[A-Za-z]:\\).*)\)$`)

// cargoWorkspace works out, from cargo's progress lines, the folder that its paths start from.
type cargoWorkspace struct {
	dir      string
	finished bool
}

func (w *cargoWorkspace) follow(l *Line) {
	if strings.HasPrefix(l.Text, "Finished ") {
		w.finished = true
	} else if m := matchIf(strings.HasSuffix(l.Text, ")"), cargoCrate, l.Text); m != nil {
		// Within one build, a crate under the folder of an earlier one is a member of its workspace.
		if w.finished || w.dir == "" || !startsWith(m[1], w.dir+"/", w.dir+`\`) {
			w.dir = Clip(m[1], maxPathBytes)
		}
		w.finished = false
	}
}

// root is the folder that path starts from, or "" if that is not known.
func (w *cargoWorkspace) root(path string) string {
	for i, c := range path {
		if c != '/' && c != '\\' {
			continue
		}
		if root, inMember := strings.CutSuffix(w.dir, string(c)+path[:i]); inMember {
			return root
		}
	}
	if startsWith(strings.ReplaceAll(path, `\`, "/"), "src/", "tests/", "examples/", "benches/", "build.rs") {
		return w.dir
	}
	return ""
}
