package ciclient

import "github.com/ci-lsp/ci-lsp/internal/report"

var _ report.Provider = (*Client)(nil)
