package server

import (
	"iter"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"go.lsp.dev/uri"
)

// pathOf is the path of a file URI. Any other URI has none.
func pathOf(address string) (string, bool) { return pathOn(runtime.GOOS, address) }

// pathOn parses by hand, because editors leave characters unescaped that net/url refuses or
// reads as something else, and because a file's name need not be UTF-8.
func pathOn(goos, address string) (string, bool) {
	scheme, rest, _ := strings.Cut(address, ":")
	if !strings.EqualFold(scheme, "file") || !strings.HasPrefix(rest, "/") {
		return "", false
	}
	if decoded, err := url.PathUnescape(rest); err == nil {
		rest = decoded
	}
	host, path := "", rest
	if afterSlashes, ok := strings.CutPrefix(rest, "//"); ok {
		host, path, _ = strings.Cut(afterSlashes, "/")
		path = "/" + path
	}
	if strings.EqualFold(host, "localhost") {
		host = ""
	}
	if goos != "windows" {
		return path, host == ""
	}
	switch {
	case hasDrive(host):
		path = strings.ToUpper(host) + path
	case host != "":
		path = "//" + host + path
	case hasDrive(path[1:]):
		path = strings.ToUpper(path[1:2]) + path[2:]
	}
	return strings.ReplaceAll(path, "/", `\`), true
}

func hasDrive(path string) bool { return len(path) >= 2 && path[1] == ':' }

// fileURI is the URI of a path that the client has never spelled.
func fileURI(path string) string { return string(uri.File(path)) }

// childURI is the URI of a path with "/" below a folder, in the folder's own spelling.
func childURI(folder, path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
	}
	return strings.TrimSuffix(folder, "/") + "/" + strings.Join(segments, "/")
}

// spelling names a checkout's files as the client would. An editor that reached the checkout
// through a symlink takes the resolved path for another file.
type spelling struct {
	root string
	// folders are the URIs of the folders inside the checkout that the client has named, by their
	// path from its root. They matter where a symlink leads straight to a subfolder.
	folders map[string]string
}

// spell learns the spelling of the checkout at root from URIs of the client's. The first that
// leads through the root names it.
func spell(root string, known []string) spelling {
	folders := map[string]string{}
	for _, address := range known {
		for address, path := range ancestors(address) {
			resolved, err := filepath.EvalSymlinks(path)
			inside, outside := filepath.Rel(root, resolved)
			switch inside = filepath.ToSlash(inside); {
			case err != nil || outside != nil:
			case inside == ".":
				return spelling{root: address}
			case filepath.IsLocal(inside) && folders[inside] == "":
				folders[inside] = address
			}
		}
	}
	return spelling{root: fileURI(root), folders: folders}
}

// ancestors yields a file URI and those of the folders above it, each with its path.
func ancestors(address string) iter.Seq2[string, string] {
	return func(yield func(address, path string) bool) {
		for address = strings.TrimSuffix(address, "/"); ; address = address[:strings.LastIndexByte(address, '/')] {
			if path, ok := pathOf(address); !ok || filepath.Dir(path) == path || !yield(address, path) {
				return
			}
		}
	}
}

// of is the URI of a path from the checkout's root.
func (s spelling) of(path string) string {
	for end := range len(path) {
		if path[end] == '/' && s.folders[path[:end]] != "" {
			return childURI(s.folders[path[:end]], path[end+1:])
		}
	}
	return childURI(s.root, path)
}
