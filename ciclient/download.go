package ciclient

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// Log streams a job's log. Only its refusals are stored, and an expiry for good.
// The reader counts as a request in flight until it is closed, and fails if the log is cut short.
func (c *Client) Log(ctx context.Context, repo ci.Repo, jobID int64, reuse ci.Reuse) (io.ReadCloser, error) {
	return c.download(ctx, repo, reuse, fmt.Sprintf("/actions/jobs/%d/logs", jobID), readLogs)
}

// Artifact streams a zip, as Log does a log.
func (c *Client) Artifact(ctx context.Context, repo ci.Repo, artifactID int64, reuse ci.Reuse) (io.ReadCloser, error) {
	return c.download(ctx, repo, reuse, fmt.Sprintf("/actions/artifacts/%d/zip", artifactID), readArtifacts)
}

func (c *Client) download(ctx context.Context, repo ci.Repo, reuse ci.Reuse, resource string, needs permission) (io.ReadCloser, error) {
	return withSession(ctx, c, repo, reuse, func(s *session) (body io.ReadCloser, err error) {
		err = s.unlessRefused(ctx, resource, needs, func() error {
			reply, err := s.send(ctx, request{url: s.address(resource), download: true})
			if err != nil {
				return err
			}
			if body, err = openDownload(reply); err != nil {
				_ = reply.Close()
			}
			return err
		})
		return body, err
	})
}

func openDownload(reply *reply) (io.ReadCloser, error) {
	if err := reply.check(); err != nil {
		return nil, err
	}
	const enoughToTell = 16
	content := bufio.NewReader(reply)
	// The reply gives any error again at the first Read.
	if head, _ := content.Peek(enoughToTell); reply.isWebPage() || isMarkup(head) {
		return nil, webPage()
	}
	return struct {
		io.Reader
		io.Closer
	}{content, reply}, nil
}
