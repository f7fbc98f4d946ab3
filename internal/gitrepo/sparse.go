package gitrepo

import (
	"context"
	"io/fs"
	"slices"
	"strings"
)

// LeftOut reports which of the paths a sparse checkout keeps off the disk.
func (r *Repo) LeftOut(ctx context.Context, paths []string) map[string]bool {
	leftOut := map[string]bool{}
	inside := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !fs.ValidPath(path) || path == "." || strings.ContainsRune(path, 0)
	})
	for batch := range slices.Chunk(inside, 100) {
		out, _ := r.git(ctx, append([]string{"ls-files", "-z", "-t", "--"}, batch...)...)
		for _, entry := range splitNul(out) {
			if path, skipped := strings.CutPrefix(entry, "S "); skipped {
				leftOut[path] = true
			}
		}
	}
	return leftOut
}
