package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

type topoCounts struct {
	Switches int `json:"switches"`
	CAs      int `json:"cas"`
	// Aggregation counts those of the CAs that are SHARP aggregation nodes.
	Aggregation int            `json:"aggregation_nodes,omitempty"`
	Routers     int            `json:"routers"`
	Links       int            `json:"links"`
	Rates       map[string]int `json:"rates"`
}

func topoInfoCommand() *cobra.Command {
	var asJSON bool
	command := topoCommand(&cobra.Command{
		Use:     "info FILE",
		Short:   "Count a topology's nodes, and its links by rate",
		Example: "  ibfab topo info site.topo --json",
	}, func(_ *cobra.Command, t *topo.Topology, _ *output.Guard) error {
		counts := countTopology(t)
		if !asJSON {
			return output.PrintText(counts.String())
		}
		return output.Print(func(w io.Writer) error { return report.JSON(w, counts) })
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func countTopology(t *topo.Topology) topoCounts {
	counts := topoCounts{
		Switches: len(t.OfType(wire.Switch)), CAs: len(t.OfType(wire.CA)), Routers: len(t.OfType(wire.Router)),
		Links: t.NumCables(), Rates: make(map[string]int),
	}
	counts.Aggregation = counts.CAs - len(t.HCAs())
	for cable := range t.Cables() {
		if cable.Rate.Valid() {
			counts.Rates[cable.Rate.String()]++
		} else {
			counts.Rates["unstated"]++
		}
	}
	return counts
}

func (c topoCounts) String() string {
	var text strings.Builder
	line := func(name string, count int) { fmt.Fprintf(&text, "%-10s %6d\n", name, count) }
	line("switches", c.Switches)
	line("CAs", c.CAs)
	if c.Aggregation > 0 {
		line("  of hosts", c.CAs-c.Aggregation)
		line("  of SHARP", c.Aggregation)
	}
	line("routers", c.Routers)
	line("links", c.Links)
	for _, rate := range slices.Sorted(maps.Keys(c.Rates)) {
		line("  "+rate, c.Rates[rate])
	}
	return text.String()
}
