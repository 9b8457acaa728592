package main

import (
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/output"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the commit that it was built from",
		Example: "  ibfab version",
		Args:    cli.Needs("no arguments", cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cli.ThisBuild().Versioned() {
				output.Notice(`Go recorded no commit; in a git clone, "make build" or "go install -buildvcs=true ./cmd/ibfab" has it do so`)
			}
			return output.PrintText("ibfab " + cmd.Root().Version + "\n")
		},
	}
}
