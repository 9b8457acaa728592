package route

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/input"
)

// A mention gives a key to some ports. Of those that give a port the same key, the last holds.
type mention struct {
	order int
	key   wire.PKey // With the membership bit.
	first bool      // The key is to have slot 0.
}

// keyring works out the P_Key tables of end ports.
type keyring struct {
	topology *topo.Topology
	byType   [wire.Router + 1][]mention
	byGUID   map[wire.GUID][]mention
	rank     map[wire.PKey]int // The order in which partitions are first defined.
	sl       map[wire.PKey]wire.SL
	// common holds the tables of ports that no member names alone, which most are.
	common   [wire.Router + 1][]wire.PKey
	fixed    map[wire.GUID][]wire.PKey
	capacity func(topo.Endpoint) int
	warnings input.Warnings
}

func newKeyring(t *topo.Topology, options Options) *keyring {
	k := &keyring{
		topology: t, fixed: options.FixedPKeys, capacity: options.PKeyCapacity,
		byGUID: make(map[wire.GUID][]mention), rank: make(map[wire.PKey]int), sl: make(map[wire.PKey]wire.SL),
	}
	implied := definition{key: wire.DefaultPartition, members: []member{{scope: allPorts}, {scope: managerPort, full: true}}}
	order := 0
	for _, d := range slices.Concat([]definition{implied}, options.Partitions.all()) {
		if _, known := k.rank[d.key]; !known {
			k.rank[d.key] = len(k.rank)
		}
		k.sl[d.key] = d.sl
		for _, m := range d.members {
			said := mention{order: order, key: d.key, first: d.first}
			if order++; m.full {
				said.key |= wire.FullMember
			}
			k.add(m, said, options.Manager)
		}
	}
	for nodeType, mentions := range k.byType {
		k.common[nodeType] = k.arrange(mentions)
	}
	k.checkCapacities()
	return k
}

func (k *keyring) add(m member, said mention, manager wire.GUID) {
	switch m.scope {
	case managerPort:
		k.byGUID[manager] = append(k.byGUID[manager], said)
	case onePort:
		k.byGUID[m.guid] = append(k.byGUID[m.guid], said)
		k.checkKnown(m)
	default:
		for nodeType, own := range [...]scope{wire.CA: allCAs, wire.Switch: allSwitches, wire.Router: allRouters} {
			if m.scope == allPorts || m.scope == own {
				k.byType[nodeType] = append(k.byType[nodeType], said)
			}
		}
	}
}

// checkKnown warns of a GUID in a file that may have been mistyped.
func (k *keyring) checkKnown(m member) {
	if _, known := k.topology.ByPortGUID(m.guid); known || m.at.Line == 0 {
		return
	}
	warning := m.at.Errorf("no port of the fabric has the GUID %v", m.guid).Remedy("check it against the topology")
	if node, isNode := k.topology.ByGUID(m.guid); isNode {
		if end, ok := node.UsualPort(); ok {
			warning = warning.Remedy("it is the node GUID of %v, whose port %d is %v", node, end.Port, node.PortGUID(end.Port))
		}
	}
	k.warnings.Add(warning)
}

func (k *keyring) checkCapacities() {
	if k.capacity == nil {
		return
	}
	for node := range k.topology.Nodes() {
		for end := range node.EndPorts() {
			if wanted, room := len(k.wanted(end)), k.capacity(end); wanted > room {
				k.warnings.Add(refuse("port %d of %v has room for %d of its %d P_Keys", end.Port, node, room, wanted).
					Remedy("put it in fewer partitions; ALL includes switches, and ALL_CAS does not"))
			}
		}
	}
}

// arrange returns the table that mentions, in their order, give a port.
func (k *keyring) arrange(mentions []mention) []wire.PKey {
	var table []wire.PKey
	var first wire.PKey
	slot := make(map[wire.PKey]int)
	for _, m := range mentions {
		partition := m.key.Partition()
		if m.first {
			first = partition
		} else if first == partition {
			first = 0
		}
		if i, held := slot[partition]; held {
			table[i] = m.key
		} else {
			slot[partition], table = len(table), append(table, m.key)
		}
	}
	place := func(key wire.PKey) int {
		if key.Partition() == first {
			return -1
		}
		return k.rank[key.Partition()]
	}
	slices.SortFunc(table, func(a, b wire.PKey) int { return cmp.Compare(place(a), place(b)) })
	return slices.Clip(table)
}

// wanted returns the table of an end port, as if it had room for any number of keys.
func (k *keyring) wanted(end topo.Endpoint) []wire.PKey {
	node := k.topology.Node(end.Node)
	guid := node.PortGUID(end.Port)
	if table, fixed := k.fixed[guid]; fixed {
		return table
	}
	own := k.byGUID[guid]
	if len(own) == 0 {
		return k.common[node.Type()]
	}
	mentions := slices.Concat(k.byType[node.Type()], own)
	slices.SortFunc(mentions, func(a, b mention) int { return cmp.Compare(a.order, b.order) })
	return k.arrange(mentions)
}

// table returns the table of an end port. If it overflows, the keys that stay are those that OpenSM would keep.
func (k *keyring) table(end topo.Endpoint) []wire.PKey {
	table := k.wanted(end)
	if k.capacity == nil || len(table) <= k.capacity(end) {
		return table
	}
	if k.capacity(end) == 0 {
		return nil
	}
	others := slices.Clone(table[1:])
	slices.SortFunc(others, func(a, b wire.PKey) int { return cmp.Compare(attr.OpenSMOrder(a), attr.OpenSMOrder(b)) })
	firstLost := attr.OpenSMOrder(others[k.capacity(end)-1])
	kept := slices.DeleteFunc(slices.Clone(table[1:]), func(key wire.PKey) bool { return attr.OpenSMOrder(key) >= firstLost })
	return slices.Concat(table[:1], kept)
}

// PKeys returns the P_Key table of a port, without the empty slots at its end. The caller must not change it.
//
// At an end port the default partition has slot 0, unless another is marked indx0, and the rest follow in the order of
// their first definitions. A switch's port holds the table of the CA or router that it faces.
func (p *Plan) PKeys(port topo.Endpoint) []wire.PKey {
	if port.Port == 0 || p.topology.Node(port.Node).Type() != wire.Switch {
		return p.keys.table(port)
	}
	if host, ok := p.facedHost(port); ok {
		table := p.keys.table(host)
		if p.keys.capacity != nil {
			return table[:min(len(table), p.keys.capacity(port))]
		}
		return table
	}
	return []wire.PKey{wire.DefaultPKey}
}

// Enforces reports whether a port is a switch's that checks the P_Keys of packets, both in and out. Those that face a CA or
// router do, unless [Options.NoEnforcement] is set or their table has no room for all its keys.
func (p *Plan) Enforces(port topo.Endpoint) bool {
	host, ok := p.facedHost(port)
	return ok && p.enforce && len(p.PKeys(port)) == len(p.keys.table(host))
}

func (p *Plan) facedHost(port topo.Endpoint) (topo.Endpoint, bool) {
	node := p.topology.Node(port.Node)
	far, cabled := node.Peer(port.Port)
	return far, cabled && node.Type() == wire.Switch && p.topology.Node(far.Node).Type() != wire.Switch
}

// PartitionSL returns the service level that partitions.conf gives the paths of a partition.
func (p *Plan) PartitionSL(key wire.PKey) wire.SL { return p.keys.sl[key.Partition()] }
