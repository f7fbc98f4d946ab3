//go:build unix

package patch_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/ci-lsp/ci-lsp/internal/patch"
)

func TestWriteFile(t *testing.T) {
	root := t.TempDir()
	script := filepath.Join(root, "bin", "run")
	if err := errors.Join(
		os.Mkdir(filepath.Dir(script), 0o755), os.WriteFile(script, []byte("old"), 0o600), os.Chmod(script, 0o775),
		os.WriteFile(filepath.Join(root, "locked"), []byte("old"), 0o444),
		os.Symlink("bin", filepath.Join(root, "folder")), os.Symlink("bin/run", filepath.Join(root, "link")),
	); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"link": patch.ErrLink, "folder/run": patch.ErrLink, "bin": patch.ErrLink, "locked": patch.ErrReadOnly,
		"../run": fs.ErrInvalid, script: fs.ErrInvalid, "missing": fs.ErrNotExist,
	} {
		if err := patch.WriteFile(root, name, []byte("old"), []byte("wrong")); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if err := patch.WriteFile(root, "bin/run", []byte("older"), []byte("wrong")); !errors.Is(err, patch.ErrRaced) {
		t.Errorf("over a newer text: %v", err)
	}
	if err := patch.WriteFile(root, "bin/run", []byte("old"), []byte("new")); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(script)
	entries, _ := os.ReadDir(filepath.Dir(script))
	if info, err := os.Stat(script); err != nil || info.Mode() != 0o775 || string(got) != "new" || len(entries) != 1 {
		t.Errorf("got %q, %v, %v, beside %v", got, info, err, entries)
	}
}
