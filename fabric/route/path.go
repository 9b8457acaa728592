package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// Path returns the ports that a packet leaves by on its way from an end port to a LID, and whether it
// arrives.
func (p *Plan) Path(from topo.Endpoint, to wire.LID) (exits []topo.Endpoint, arrives bool) {
	target, ok := p.Owner(to)
	if !ok {
		return nil, false
	}
	for at := from; at != target; {
		node := p.topology.Node(at.Node)
		if node.Type() == wire.Switch {
			at.Port = p.ForwardingTable(at.Node)[to]
			if at == target {
				break
			}
		} else if len(exits) > 0 {
			return exits, false
		}
		next, cabled := node.Peer(at.Port)
		if !cabled || slices.Contains(exits, at) {
			return exits, false
		}
		exits, at = append(exits, at), next
	}
	return exits, true
}

// PathSL returns the service level of a partition's path records, and whether it has any: an SL that is mapped to
// VL 15 carries nothing. As in OpenSM, a partition's own SL counts only where QoS is configured.
func (p *Plan) PathSL(key wire.PKey) (sl wire.SL, usable bool) {
	if p.hasQoS {
		sl = p.PartitionSL(key)
	}
	return sl, p.slToVL[sl] != wire.VL15
}
