package route

import (
	"io"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// Tables are the forwarding tables of a real subnet, for the engine [File]. Their entries are tied to ports, so they stay
// right when a plan gives those ports other LIDs.
type Tables struct {
	file     input.Position
	entries  map[wire.GUID][]dumpedEntry // By the switch's node GUID.
	lids     map[wire.GUID][]wire.LID    // By port GUID: the LIDs that the port has in the entries, in rising order.
	warnings []error
}

const otherFabricRemedy = "take the tables and the topology from the same fabric, at the same time"

// ReadTablesFile reads the output of dump_fts or ibroute, or OpenSM's opensm-lfts.dump, and matches it to a topology. An entry
// that gives no port GUID is for the port that has its LID in a plan with this LMC and the LIDs of the topology's file.
// Tables that are cut short, or that come from another fabric, are refused.
func ReadTablesFile(path string, t *topo.Topology, lmc uint8) (*Tables, error) {
	text, err := input.ReadFile(path, maxDumpBytes)
	if err != nil {
		return nil, err
	}
	return loadTables(path, text, t, lmc)
}

// ReadTables is [ReadTablesFile] for a stream, which messages call by name.
func ReadTables(name string, r io.Reader, t *topo.Topology, lmc uint8) (*Tables, error) {
	text, err := input.Read(name, r, maxDumpBytes)
	if err != nil {
		return nil, err
	}
	return loadTables(name, text, t, lmc)
}

func loadTables(name string, text []byte, t *topo.Topology, lmc uint8) (*Tables, error) {
	d, err := parseDump(name, text)
	if err != nil {
		return nil, err
	}
	tables := &Tables{file: input.Position{File: name}, entries: make(map[wire.GUID][]dumpedEntry), lids: make(map[wire.GUID][]wire.LID)}
	if err := tables.matchSwitches(d, t); err != nil {
		return nil, err
	}
	stated, lmc := fileLIDs(t, lmc)
	usual, err := assignLIDs(t, lmc, stated)
	if err != nil {
		return nil, err
	}
	d.findOwnersByLID(usual)
	if err := tables.matchPorts(d, t); err != nil {
		return nil, err
	}
	tables.warnings = d.warnings.List()
	return tables, nil
}

// matchSwitches demands a table for each switch of the topology, and none for any other.
func (tables *Tables) matchSwitches(d *dump, t *topo.Topology) error {
	for _, table := range d.tables {
		n, known := t.ByGUID(table.node)
		if !known || n.Type() != wire.Switch {
			return table.at.Errorf("the table is from another fabric: this one has no switch %v", table.node).Remedy(otherFabricRemedy)
		}
		if err := d.checkExits(table, n); err != nil {
			return err
		}
		tables.entries[table.node] = table.entries
	}
	var missing []string
	for _, n := range t.OfType(wire.Switch) {
		if d.bySwitch[n.GUID()] == nil {
			missing = append(missing, n.String())
		}
	}
	if len(missing) > 0 {
		return tables.file.Errorf("the file is cut short or from another fabric: it has no table for %s", input.List(missing)).Remedy(dumpRemedy)
	}
	return nil
}

// checkExits refuses a port that the switch does not have. One without a cable draws only a warning, since a user may
// have removed the cable from the topology to see what happens.
func (d *dump) checkExits(table *dumpedTable, n *topo.Node) error {
	warned := false
	for _, e := range table.entries {
		at := input.Position{File: table.at.File, Line: int(e.line)}
		switch _, cabled := n.Peer(e.exit); {
		case cabled || e.exit == 0 || e.exit == wire.NoPort:
		case int(e.exit) > n.NumPorts():
			return at.Errorf("the table is from another fabric: %v has no port %d", n, e.exit).Remedy(otherFabricRemedy)
		case !warned:
			d.warnings.Add(at.Errorf("%v sends LID %d by port %d, which has no cable", n, e.lid, e.exit).Remedy(otherFabricRemedy))
			warned = true
		}
	}
	return nil
}

// findOwnersByLID finds the ports of the routed LIDs for which the dump gives no GUID.
func (d *dump) findOwnersByLID(usual *lidMap) {
	named := make(map[wire.GUID]bool)
	for _, guid := range d.owners { // The order of the map does not affect the result.
		named[guid] = true
	}
	for _, table := range d.tables {
		for _, e := range table.entries {
			if e.exit != wire.NoPort && e.lid <= usual.top() && d.owners[e.lid] == 0 && !named[usual.owner[e.lid]] {
				d.owners[e.lid] = usual.owner[e.lid]
			}
		}
	}
}

// matchPorts notes the LIDs of each port. A few ports may be missing on either side, as when a host was down at one of the two times.
func (tables *Tables) matchPorts(d *dump, t *topo.Topology) error {
	for _, table := range d.tables {
		n, _ := t.ByGUID(table.node)
		i := slices.IndexFunc(table.entries, func(e dumpedEntry) bool { return e.exit == 0 && d.owners[e.lid] == n.PortGUID(0) })
		if i < 0 {
			return table.at.Errorf("the table of %v sends no LID of that switch to its port 0, so it is cut short or has other LIDs than this fabric", n).
				Remedy("dump the tables with their port GUIDs, which -n leaves out")
		}
	}
	var strangers, unrouted []string
	for _, lid := range slices.Sorted(maps.Keys(d.owners)) {
		guid := d.owners[lid]
		if _, known := t.ByPortGUID(guid); !known && guid != 0 && tables.lids[guid] == nil {
			strangers = append(strangers, guid.String())
		}
		tables.lids[guid] = append(tables.lids[guid], lid)
	}
	ports, _ := endPortGUIDs(t)
	for _, guid := range ports {
		if end, _ := t.ByPortGUID(guid); tables.lids[guid] == nil {
			unrouted = append(unrouted, describe(t, end))
		}
	}
	if 2*len(unrouted) > len(ports) {
		return tables.file.Errorf("the tables are cut short or from another fabric: they have no route to %d of its %d ports of CAs and routers, such as %s",
			len(unrouted), len(ports), unrouted[0]).Remedy(otherFabricRemedy)
	}
	if len(unrouted) > 0 {
		d.warnings.Add(tables.file.Errorf("the tables have no route to %s", input.List(unrouted)).Remedy(otherFabricRemedy))
	}
	if len(strangers) > 0 {
		d.warnings.Add(tables.file.Errorf("the routes to ports that the topology lacks are left out: %s", input.List(strangers)).Remedy(otherFabricRemedy))
	}
	return nil
}

// Warnings returns the oddities of the file, and the ways in which it differs from the topology.
func (tables *Tables) Warnings() []error { return slices.Clone(tables.warnings) }

// checkLoadedTables compares the number of LIDs that the ports have in the tables and in the plan.
func (p *Plan) checkLoadedTables(tables *Tables) error {
	if tables == nil {
		return refuse("the engine file has no tables").Remedy(dumpRemedy)
	}
	ports, _ := endPortGUIDs(p.topology)
	dumped, planned := 0, 1<<p.lids.lmc
	for _, guid := range ports {
		dumped = max(dumped, len(tables.lids[guid]))
	}
	const mismatch, remedy = "the tables route %d LIDs of each port, and with LMC %d a port has %d", "set lmc as it was in the subnet that they come from"
	switch {
	case dumped > planned:
		p.warn(tables.file.Errorf(mismatch, dumped, p.lids.lmc, planned).Remedy(remedy))
	case dumped > 0 && dumped < planned:
		return tables.file.Errorf(mismatch, dumped, p.lids.lmc, planned).Remedy(remedy)
	}
	return nil
}

// copyLoadedTables moves each entry to the LID that its port has in the plan.
func (p *Plan) copyLoadedTables(tables *Tables) {
	moved := make([]wire.LID, int(wire.MaxUnicastLID)+1) // By LID in the dump; 0 for one that the plan lacks.
	for lid, guid := range p.lids.owner {
		if dumped, offset := tables.lids[guid], lid-int(p.lids.base[guid]); guid != 0 && offset < len(dumped) {
			moved[dumped[offset]] = wire.LID(lid)
		}
	}
	for v, n := range p.graph.switches {
		for _, e := range tables.entries[n.GUID()] {
			if lid := moved[e.lid]; lid != 0 {
				p.tables[v][lid] = e.exit
			}
		}
	}
}
