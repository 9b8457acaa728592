package main

import (
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/scenarios"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Long: `Print the JSON Schema of scenario files, for editors.

Save it, and start a scenario with the line
  # yaml-language-server: $schema=ibfab.schema.json`,
		Example: "  ibfab schema > ibfab.schema.json",
		Args:    cli.Needs("no arguments", cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			return output.Print(scenarios.WriteSchema)
		},
	}
}
