package route

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

const maxLMC = 7

// lidMap is the assignment of LIDs to end ports.
type lidMap struct {
	topology *topo.Topology
	lmc      uint8
	base     map[wire.GUID]wire.LID // By port GUID, with ports that are gone for now.
	owner    []wire.GUID            // By LID, up to the highest assigned; zero if free.
}

// assignLIDs lets ports keep the LIDs that they hold, and gives the others the lowest free ones:
// CAs and routers first, then switches, each in order of port GUID.
func assignLIDs(t *topo.Topology, lmc uint8, held map[wire.GUID]wire.LID) (*lidMap, error) {
	if lmc > maxLMC {
		return nil, refuse("the LMC cannot be %d", lmc).Remedy("use 0 to %d", maxLMC)
	}
	m := &lidMap{topology: t, lmc: lmc, base: make(map[wire.GUID]wire.LID), owner: make([]wire.GUID, 1)}
	hosts, switches := endPortGUIDs(t)
	for _, guid := range slices.Concat(hosts, switches) {
		m.claim(guid, int(held[guid]))
	}
	for _, guid := range slices.Sorted(maps.Keys(held)) {
		m.claim(guid, int(held[guid]))
	}
	if !m.claimLowest(hosts) || !m.claimLowest(switches) {
		return nil, refuse("the fabric needs %d LIDs, for %d switches and %d other ports at LMC %d, and a subnet has only %d",
			len(switches)+len(hosts)<<lmc, len(switches), len(hosts), lmc, wire.MaxUnicastLID).
			Remedy("use a smaller fabric or a lower LMC")
	}
	return m, nil
}

func endPortGUIDs(t *topo.Topology) (hosts, switches []wire.GUID) {
	for n := range t.Nodes() {
		for end := range n.EndPorts() {
			if end.Port == 0 {
				switches = append(switches, n.PortGUID(0))
			} else {
				hosts = append(hosts, n.PortGUID(end.Port))
			}
		}
	}
	slices.Sort(hosts)
	slices.Sort(switches)
	return hosts, switches
}

// claimLowest serves the ports that have no LID yet, and reports whether there were enough.
func (m *lidMap) claimLowest(ports []wire.GUID) bool {
	next := 1
	for _, guid := range ports {
		for ; m.base[guid] == 0; next++ {
			if next > int(wire.MaxUnicastLID) {
				return false
			}
			m.claim(guid, next)
		}
	}
	return true
}

// claim gives a port that has no LIDs those from base on, if they are free and aligned.
func (m *lidMap) claim(guid wire.GUID, base int) {
	count := 1 << m.lmc
	if end, present := m.topology.ByPortGUID(guid); present && end.Port == 0 {
		count = 1
	}
	if base == 0 || base%count != 0 || base+count-1 > int(wire.MaxUnicastLID) || m.base[guid] != 0 {
		return
	}
	if cmp.Or(m.owner[min(base, len(m.owner)):min(base+count, len(m.owner))]...) == 0 {
		m.owner = append(m.owner, make([]wire.GUID, max(base+count-len(m.owner), 0))...)
		copy(m.owner[base:], filled(count, guid))
		m.base[guid] = wire.LID(base)
	}
}

func (m *lidMap) of(end topo.Endpoint) wire.LID {
	guid := m.topology.PortGUID(end)
	// The made-up GUID of a port without a cable may be that of some other port.
	if owner, ok := m.topology.ByPortGUID(guid); !ok || owner.Node != end.Node || owner.Port != 0 && owner.Port != end.Port {
		return 0
	}
	return m.base[guid]
}

func (m *lidMap) top() wire.LID { return wire.LID(len(m.owner) - 1) }
