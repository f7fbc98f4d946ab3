package cli

import (
	"github.com/spf13/cobra"

	"github.com/ci-lsp/ci-lsp/internal/demo"
)

func demoCommand(streams Streams) *cobra.Command {
	var editor string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work on an example, with no account and no network",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), demo.Options{Out: streams.Out, Editor: editor, Color: takesColor(streams.Out)})
		},
	}
	cmd.Flags().StringVar(&editor, "editor", "", "open the example, live, in the editor that `CMD` starts, such as nvim or code")
	return cmd
}
