package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/library"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the scenarios of the built-in library",
		Example: "  ibfab list",
		Args:    cli.Needs("no arguments", cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			var rows [][]string
			for _, name := range library.Names() {
				text, _ := library.Text(name)
				scenario, err := scenarios.Parse(name, text, scenarios.Options{})
				if err != nil {
					return exit.AsBug(err)
				}
				rows = append(rows, []string{name, scenario.Description()})
			}
			return output.Print(func(w io.Writer) error { return report.Grid(w, "", rows) })
		},
	}
}
