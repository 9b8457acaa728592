package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/topo"
)

func topoInfoCommand() *cobra.Command {
	var asJSON bool
	command := topoCommand(&cobra.Command{
		Use:     "info FILE",
		Short:   "Count a topology's nodes, and its links by rate",
		Example: "  ibfab topo info site.topo --json",
	}, func(_ *cobra.Command, t *topo.Topology, _ *output.Guard) error {
		counts := report.CountTopology(t)
		if !asJSON {
			return output.PrintText(counts.String())
		}
		return output.Print(func(w io.Writer) error { return report.JSON(w, counts) })
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
