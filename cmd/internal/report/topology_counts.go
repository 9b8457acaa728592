package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// TopologyCounts is what "ibfab topo info" prints.
type TopologyCounts struct {
	Switches int `json:"switches"`
	CAs      int `json:"cas"`
	// Aggregation counts those of the CAs that are SHARP aggregation nodes.
	Aggregation int            `json:"aggregation_nodes,omitempty"`
	Routers     int            `json:"routers"`
	Links       int            `json:"links"`
	Rates       map[string]int `json:"rates"`
}

// CountTopology counts nodes by type, and links by rate.
func CountTopology(t *topo.Topology) TopologyCounts {
	counts := TopologyCounts{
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

func (c TopologyCounts) String() string {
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
