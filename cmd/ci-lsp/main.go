// Command ci-lsp shows a branch's CI findings on their lines, in an editor or a terminal.
package main

import (
	"os"

	"github.com/ci-lsp/ci-lsp/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
