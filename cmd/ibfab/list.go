package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/library"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the scenarios of the built-in library",
		Example: "  ibfab list",
		Args:    needs("no arguments", cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			var rows [][]string
			for _, name := range library.Names() {
				text, _ := library.Text(name)
				scenario, err := scenarios.Parse(name, text, scenarios.Options{})
				if err != nil {
					return &bugError{err}
				}
				rows = append(rows, []string{name, scenario.Description()})
			}
			return writeWhole("-", func(w io.Writer) error { return report.Grid(w, "", rows) })
		},
	})
}
