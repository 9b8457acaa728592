package testbed

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad/sa"
)

// usualPacketLife is the packet lifetime that OpenSM and the built-in SA give every path by default: 1.07 s.
const usualPacketLife = 18

// PathRecord returns a path between two end ports for a connection manager, without asking an SA. It has SL 0, the
// default P_Key, and the narrowest MTU and the lowest rate that packets meet either way. It reports false if the
// forwarding tables do not lead from each port to the other.
func (t *Testbed) PathRecord(from, to topo.Endpoint) (path attr.PathRecord, routed bool) {
	gid := func(end topo.Endpoint) wire.GID {
		return wire.NewGID(wire.DefaultGIDPrefix, t.Topology().PortGUID(end))
	}
	path = attr.PathRecord{
		SGID: gid(from), DGID: gid(to), SLID: t.LID(from), DLID: t.LID(to),
		PathTerms: attr.PathTerms{Reversible: true, PKey: wire.DefaultPKey, Life: usualPacketLife},
	}
	var ports bottleneck
	arrives, returns := t.follow(from, to, &ports), t.follow(to, from, &ports)
	path.MTU, path.Rate = ports.mtu, attr.PathRateOf(ports.slowest.Rate())
	return path, arrives && returns
}

// PlannedPath returns what an SA that follows a plan would answer for a path in a key's partition, without a query.
// With no plan there is no path.
func (t *Testbed) PlannedPath(plan *route.Plan, from, to topo.Endpoint, key wire.PKey) (path attr.PathRecord, found bool) {
	if plan == nil || !slices.ContainsFunc(t.fabric.Port(to).PKeys(), key.Matches) {
		return path, false
	}
	sl, usable := plan.PathSL(key)
	if !usable {
		return path, false
	}
	path, found = t.PathRecord(from, to)
	path.SL, path.PKey = sl, key
	return path, found
}

// SAPort returns what a client of the SA needs of an end port.
func (t *Testbed) SAPort(end topo.Endpoint) sa.Port {
	return sa.Port{
		Layer: t.MAD(end),
		Info:  func() attr.PortInfo { return t.SMA(end.Node).PortInfo(end.Port) },
		PKeys: func() []wire.PKey { return t.PKeys(end) },
	}
}
