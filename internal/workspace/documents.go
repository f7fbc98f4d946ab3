package workspace

import (
	"os"
	"path/filepath"
)

// document is an open file, and where it belongs.
type document struct {
	// given is the path as the editor has it, and resolved is the same with symlinks followed.
	given, resolved string
	buffer          Buffer
	// worktree is nil for a file outside every checkout that is followed. path is from its root.
	worktree *Worktree
	path     string
}

// Open takes a file's text from the editor from now on, and follows the checkout that holds it.
func (s *Set) Open(path string, buffer Buffer) {
	s.Close(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents[path] = &document{given: path, resolved: resolve(path), buffer: buffer}
	s.route(s.documents[path])
}

// Edit gives an open file's new text. It does no I/O.
func (s *Set) Edit(path string, buffer Buffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if document := s.documents[path]; document != nil {
		document.buffer = buffer
		document.show()
	}
}

// Saved says that an open file has been written, which may change what the filters hide.
func (s *Set) Saved(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if document := s.documents[path]; document != nil && document.worktree != nil {
		document.worktree.touch(document.path)
	}
}

// Close goes back to a file's text on disk.
func (s *Set) Close(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	closed := s.documents[path]
	delete(s.documents, path)
	if closed == nil || closed.worktree == nil {
		return
	}
	for _, twin := range s.documents {
		if twin.resolved == closed.resolved {
			twin.show()
			return
		}
	}
	closed.withdraw()
}

// Holding finds the worktree that holds a file or folder, and the path from its root, which is "." for the root.
func (s *Set) Holding(path string) (*Worktree, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if document := s.documents[path]; document != nil && document.worktree != nil {
		return document.worktree, document.path
	}
	var innermost *Worktree
	resolved := resolve(path)
	for _, worktree := range s.worktrees {
		if within(worktree.root, resolved) && (innermost == nil || len(worktree.root) > len(innermost.root)) {
			innermost = worktree
		}
	}
	if innermost == nil {
		return nil, ""
	}
	return innermost, relative(innermost.root, resolved)
}

// route hands a document to the worktree of its checkout, which may be a submodule or a nested one.
func (s *Set) route(d *document) {
	root, inCheckout := checkoutOf(filepath.Dir(d.resolved))
	worktree := s.worktreeAt(root)
	if inCheckout && worktree == nil {
		for _, path := range []string{d.resolved, d.given} {
			if worktree == nil && s.covers(path) {
				worktree = s.start(root, d.buffer.Name)
				worktree.foundBy = path
			}
		}
	}
	if worktree != d.worktree {
		d.withdraw()
		d.worktree, d.path = worktree, relative(root, d.resolved)
		d.show()
	}
}

func (d *document) show() {
	if d.worktree != nil {
		d.worktree.board.post(d.path, new(d.buffer))
	}
}

func (d *document) withdraw() {
	if d.worktree != nil {
		d.worktree.board.post(d.path, nil)
		d.worktree.touch(d.path)
	}
}

// placedFolder is a folder with the root of its checkout, or else its own resolved path.
type placedFolder struct {
	Folder
	root       string
	inCheckout bool
}

func place(folder Folder) placedFolder {
	resolved := resolve(folder.Path)
	if root, ok := checkoutOf(resolved); ok {
		return placedFolder{Folder: folder, root: root, inCheckout: true}
	}
	return placedFolder{Folder: folder, root: resolved}
}

// checkoutOf finds the root above a folder without starting git, which would hold up the editor's messages.
func checkoutOf(dir string) (string, bool) {
	for ; !isRoot(dir); dir = filepath.Dir(dir) {
		if filepath.Dir(dir) == dir {
			return "", false
		}
	}
	return dir, true
}

// isRoot allows for the .git file of a linked worktree or a submodule.
func isRoot(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// resolve follows symlinks in as much of a path as exists.
func resolve(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// relative is a path from root, with "/". It is empty for a path outside root.
func relative(root, path string) string {
	inside, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return ""
	}
	return filepath.ToSlash(inside)
}

func within(root, path string) bool { return relative(root, path) != "" }

func samePath(a, b string) bool { return relative(a, b) == "." }
