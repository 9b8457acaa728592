package testbed

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// ActiveMTU returns the largest payload that a port may send now.
func (t *Testbed) ActiveMTU(end topo.Endpoint) wire.MTU { return t.fabric.Port(end).MTU() }

// bottleneck is the narrowest MTU of some ports, and the one of them whose link is slowest.
type bottleneck struct {
	mtu     wire.MTU
	slowest *fabric.Port
}

func (b *bottleneck) add(p *fabric.Port) {
	if b.slowest == nil {
		*b = bottleneck{p.MTU(), p}
	}
	if b.mtu = min(b.mtu, p.MTU()); p.WireTime(wire.MaxPayload) > b.slowest.WireTime(wire.MaxPayload) {
		b.slowest = p
	}
}

// follow adds the ports that packets leave by on their way between two end ports, by the forwarding tables as they are now.
func (t *Testbed) follow(from, to topo.Endpoint, ports *bottleneck) (arrives bool) {
	var room [8]topo.Endpoint // Most paths fit, and then need no allocation.
	lid := t.LID(to)
	exits, arrives := route.AppendPath(room[:0], t.Topology(), from, to, func(at topo.NodeIndex) wire.PortNum {
		if table := t.switches[at].Forwarding(); int(lid) < len(table) {
			return table[lid]
		}
		return wire.NoPort
	})
	ports.add(t.fabric.Port(from))
	for _, exit := range exits {
		ports.add(t.fabric.Port(exit))
	}
	return arrives
}
