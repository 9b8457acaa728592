package testbed

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// usualPacketLife is the packet lifetime that OpenSM and the built-in SA give every path by default: 1.07 s.
const usualPacketLife = 18

// PathRecord returns a path between two end ports for a connection manager, without asking an SA. It has SL 0, the
// default P_Key, and the MTU of [Testbed.PathMTU], which also says when it reports false. It states no rate.
func (t *Testbed) PathRecord(from, to topo.Endpoint) (path attr.PathRecord, routed bool) {
	gid := func(end topo.Endpoint) wire.GID {
		return wire.NewGID(wire.DefaultGIDPrefix, t.Topology().PortGUID(end))
	}
	path = attr.PathRecord{
		SGID: gid(from), DGID: gid(to), SLID: t.LID(from), DLID: t.LID(to),
		PathTerms: attr.PathTerms{Reversible: true, PKey: wire.DefaultPKey, Life: usualPacketLife},
	}
	path.MTU, routed = t.PathMTU(from, to)
	return path, routed
}
