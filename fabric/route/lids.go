package route

import (
	"cmp"
	"fmt"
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

// fileLIDs returns the base LIDs that a topology's file gives, by port GUID, and the LMC that goes with them. It returns nil
// if there are none, or if they cannot have the wanted LMC. A wanted LMC of 0 accepts the file's.
func fileLIDs(t *topo.Topology, wanted uint8) (lids map[wire.GUID]wire.LID, lmc uint8) {
	lmc, stated := t.LMC()
	if !stated {
		lmc = wanted
	}
	if wanted != 0 && wanted != lmc {
		return nil, wanted
	}
	lids = make(map[wire.GUID]wire.LID)
	for n := range t.Nodes() {
		for end := range n.EndPorts() {
			lid, _ := n.LID(end.Port)
			if !stated && end.Port != 0 && lid%(1<<lmc) != 0 { // The file's LMC is unknown, but this shows it to be a lower one.
				return nil, wanted
			}
			if lid != 0 {
				lids[t.PortGUID(end)] = lid
			}
		}
	}
	if len(lids) == 0 {
		return nil, wanted
	}
	return lids, lmc
}

// PowerOnLIDs returns, by port GUID, the base LIDs of the ports to which the topology's file gives one, and their LMC.
// They are those of the plan, so they do not clash. It returns nil if the options disregard the file's LIDs.
func PowerOnLIDs(t *topo.Topology, options Options) (lids map[wire.GUID]wire.LID, lmc uint8) {
	if options.LIDs != nil || options.FreshLIDs {
		return nil, 0
	}
	if lids, lmc = fileLIDs(t, options.LMC); lids == nil {
		return nil, 0
	}
	planned, err := assignLIDs(t, lmc, lids)
	if err != nil {
		return nil, 0 // Planning the subnet gives the same error.
	}
	for guid := range lids { // The order of the map does not affect the result.
		lids[guid] = planned.base[guid]
	}
	return lids, lmc
}

// planLIDs gives every end port its LIDs, and warns of each that cannot keep those of the topology's file.
func (p *Plan) planLIDs(options Options) (err error) {
	held, lmc := options.LIDs, options.LMC
	if held == nil && !options.FreshLIDs {
		held, lmc = fileLIDs(p.topology, lmc)
		p.keepsFileLIDs = held != nil
	}
	if p.lids, err = assignLIDs(p.topology, lmc, held); err != nil || !p.keepsFileLIDs {
		return err
	}
	for _, guid := range slices.Sorted(maps.Keys(held)) {
		if stated, given := held[guid], p.lids.base[guid]; stated != given {
			end, _ := p.topology.ByPortGUID(guid)
			p.warn(refuse("%s gets LID %d, since its LID %d %s", describe(p.topology, end), given, stated, p.whyNotKept(end, stated)).
				Remedy("correct the topology file, or assign all LIDs anew with lids: fresh"))
		}
	}
	return nil
}

func (p *Plan) whyNotKept(end topo.Endpoint, stated wire.LID) string {
	count := wire.LID(1) << p.LMC(end)
	if stated%count != 0 {
		return fmt.Sprintf("is no multiple of %d, as LMC %d demands", count, p.LMC(end))
	}
	for offset := range count {
		if other, taken := p.Owner(stated + offset); taken {
			return "clashes with that of " + describe(p.topology, other)
		}
	}
	return "is no unicast LID"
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
