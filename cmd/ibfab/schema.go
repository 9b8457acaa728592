package main

import (
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/scenarios"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Long: `Print the JSON Schema of scenario files, for editors.

Save it, and start a scenario with the line
  # yaml-language-server: $schema=ibfab.schema.json`,
		Example: "  ibfab schema > ibfab.schema.json",
		Args:    needs("no arguments", cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			return writeWhole("-", scenarios.WriteSchema)
		},
	})
}
