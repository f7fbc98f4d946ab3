package ciclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	rawMediaType = "application/vnd.github.raw+json"
	// maxComparedFiles is where GitHub cuts a comparison's files, without saying so.
	maxComparedFiles = 300
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func isCommitID(name string) bool { return commitID.MatchString(name) }

type commitJSON struct {
	SHA     string `json:"sha"`
	Parents []struct {
		SHA string `json:"sha"`
	} `json:"parents"`
	// The small form of a commit has its committer at the top, and the full form one level down.
	committedJSON
	Commit committedJSON `json:"commit"`
}

type committedJSON struct {
	Committer struct {
		Date *github.Timestamp `json:"date"`
	} `json:"committer"`
}

func (c *commitJSON) convert() (ci.Commit, bool) {
	commit := ci.Commit{Time: timeOf(cmp.Or(c.Committer.Date, c.Commit.Committer.Date))}
	for _, parent := range c.Parents {
		if !isCommitID(parent.SHA) {
			return ci.Commit{}, false
		}
		commit.Parents = append(commit.Parents, parent.SHA)
	}
	return commit, c.SHA != "" || c.Parents != nil
}

// Commit gives a commit's parents, in order, and its time.
func (c *Client) Commit(ctx context.Context, repo ci.Repo, id string) (ci.Commit, error) {
	escaped, err := escapePath(id)
	if err != nil {
		return ci.Commit{}, err
	}
	// The first form is the small one: it has no patches.
	small := query{resource: "/git/commits/" + escaped, storedAs: "commit " + id, immutable: isCommitID(id)}
	commit, err := askObject(ctx, c, repo, ci.Reuse{}, small, (*commitJSON).convert)
	if ci.CauseOf(err) != ci.NotFound {
		return commit, err
	}
	full := small
	full.resource = "/commits/" + escaped
	return askObject(ctx, c, repo, ci.Reuse{}, full, (*commitJSON).convert)
}

type comparisonJSON struct {
	MergeBase commitJSON           `json:"merge_base_commit"`
	Files     []*github.CommitFile `json:"files"`
}

// Compare gives what head has that base lacks.
func (c *Client) Compare(ctx context.Context, repo ci.Repo, base, head string) (ci.Comparison, error) {
	escaped, err := escapePath(base + "..." + head)
	if err != nil {
		return ci.Comparison{}, err
	}
	// Later pages have more commits but no files.
	q := query{resource: withPageSize("/compare/" + escaped), immutable: isCommitID(base) && isCommitID(head)}
	return askObject(ctx, c, repo, ci.Reuse{}, q, func(wire *comparisonJSON) (ci.Comparison, bool) {
		comparison := ci.Comparison{MergeBase: wire.MergeBase.SHA, Cut: len(wire.Files) >= maxComparedFiles}
		for _, file := range wire.Files {
			for _, name := range []string{file.GetFilename(), file.GetPreviousFilename()} {
				if name != "" {
					comparison.Files = append(comparison.Files, name)
				}
			}
			// A copy has a previous name too, but that file is still there.
			if file.GetPreviousFilename() != "" && file.GetStatus() != "copied" {
				if comparison.Renamed == nil {
					comparison.Renamed = map[string]string{}
				}
				comparison.Renamed[file.GetFilename()] = file.GetPreviousFilename()
			}
		}
		return comparison, isCommitID(comparison.MergeBase) || comparison.MergeBase == "" && wire.Files != nil
	})
}

// A stored file starts with a byte that says what the rest is.
const (
	fileContent = 'c'
	fileBlobID  = 'b'
)

// File gives the content of a file at a commit. A folder or a submodule is not found.
func (c *Client) File(ctx context.Context, repo ci.Repo, commit, filePath string) ([]byte, error) {
	escaped, err := escapePath(filePath)
	if err != nil {
		return nil, err
	}
	read := func(resource string) ([]byte, error) {
		got, err := c.ask(ctx, repo, ci.Reuse{}, query{
			resource:  resource,
			accept:    rawMediaType,
			immutable: isCommitID(commit),
			convert:   func(body []byte, mediaType string) (page, error) { return convertFile(body, mediaType, filePath) },
		})
		if err != nil {
			return nil, err
		}
		return got.Pages[0].Value, nil
	}
	stored, err := read("/contents/" + escaped + "?ref=" + url.QueryEscape(commit))
	if err == nil && stored[0] == fileBlobID {
		stored, err = read("/git/blobs/" + string(stored[1:]))
	}
	if err != nil {
		return nil, err
	}
	if stored[0] != fileContent {
		return nil, wrongShape()
	}
	return bytes.Clone(stored[1:]), nil
}

// contentJSON is the object form of a file or a blob, or an entry of a folder.
type contentJSON struct {
	Type     string  `json:"type"`
	Path     string  `json:"path"`
	SHA      string  `json:"sha"`
	Size     *int    `json:"size"`
	Encoding string  `json:"encoding"`
	Content  *string `json:"content"`
}

// convertFile tells a file's own bytes from a description of it, which a server may send although raw was asked for.
func convertFile(body []byte, mediaType, filePath string) (page, error) {
	raw := page{Value: append([]byte{fileContent}, body...)}
	if strings.Contains(mediaType, ".raw") {
		return raw, nil
	}
	if mediaType == htmlMediaType {
		return page{}, webPage()
	}
	var object contentJSON
	var folder []contentJSON
	switch isObject := json.Unmarshal(body, &object) == nil; {
	case isObject && object.Encoding == "base64" && object.Content != nil:
		content, err := base64.StdEncoding.AppendDecode([]byte{fileContent}, []byte(*object.Content))
		if err != nil || object.Size != nil && *object.Size > len(content)-1 {
			return page{}, wrongShape()
		}
		return page{Value: content}, nil
	case isObject && object.Encoding == "none" && isCommitID(object.SHA):
		return page{Value: append([]byte{fileBlobID}, object.SHA...)}, nil
	case isObject && object.Path == filePath && object.Type != "",
		json.Unmarshal(body, &folder) == nil && len(folder) > 0 && path.Dir(folder[0].Path) == filePath:
		return page{}, failure(ci.NotFound, "the path is not a file")
	case mediaType == "application/json" && bytes.HasPrefix(body, []byte("{")) && (!json.Valid(body) || path.Ext(filePath) != ".json"):
		return page{}, wrongShape()
	}
	return raw, nil
}
