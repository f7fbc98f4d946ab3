// Package cli is the command line: subcommands, flags, exit codes and the wiring of the other packages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ci-lsp/ci-lsp/internal/safetext"
)

// Streams are the process's standard streams. Results go to Out, and all else to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// exitCode ends a command that has already said all that it has to say.
type exitCode int

// Pending is 8, as in `gh pr checks`.
const (
	exitFailed    exitCode = 1
	exitNoVerdict exitCode = 2
	exitPending   exitCode = 8
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs one command and returns its exit code.
func Main(args []string, streams Streams) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends a command that is blocked on its input.
	context.AfterFunc(ctx, stop)

	root := rootCommand(streams)
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if ctx.Err() == nil {
		streams.tell(err.Error())
	}
	return int(exitNoVerdict)
}

func rootCommand(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "ci-lsp",
		Short: "Show a branch's CI findings on their lines",
		Long: "ci-lsp shows the findings of your branch's GitHub CI on their lines, in an editor or in the terminal.\n" +
			"Started by an editor with no command, it is the language server.",
		Example:       "  ci-lsp demo            see it work, with no account and no network\n  ci-lsp check --wait    wait for CI, then list what it found",
		Version:       versionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(streams.In) && !cmd.Flags().Changed("stdio") {
				return cmd.Help()
			}
			return serve(cmd.Context(), streams)
		},
	}
	addServeFlags(root)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		serveCommand(streams),
		checkCommand(streams),
		scanCommand(streams),
		logCommand(streams),
		fixCommand(streams),
		doctorCommand(streams),
		demoCommand(streams),
		versionCommand(streams),
	)
	return root
}

// arguments is like cobra's validators, but names the next step.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; the usage is `%s`", cmd.UseLine())
		}
		return nil
	}
}

// tell writes a sentence that is not a result.
func (s Streams) tell(sentence string) {
	_, _ = fmt.Fprintln(s.Err, "ci-lsp:", safetext.Plain(sentence))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// takesEscapes reports whether a stream is a terminal that can move its cursor.
func takesEscapes(stream io.Writer) bool { return isTerminal(stream) && os.Getenv("TERM") != "dumb" }

func takesColor(stream io.Writer) bool { return takesEscapes(stream) && os.Getenv("NO_COLOR") == "" }
