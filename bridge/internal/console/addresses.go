package console

import (
	"fmt"
	"math"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

func (c *Console) setGUID(r *request) func() error {
	p, guid := r.place(), wire.GUID(r.number("a GUID", 1, math.MaxUint64))
	return func() error {
		if agent := c.nodes.SMA(p.node.Index()); p.hasPort {
			agent.SetPortGUID(p.port, guid)
		} else {
			agent.SetNodeGUID(guid)
		}
		return nil
	}
}

func (c *Console) setLID(r *request) func() error {
	end := r.port()
	lid := wire.LID(r.number("a LID", 1, uint64(wire.MaxUnicastLID)))
	lmc, keepLMC := uint8(0), !r.more()
	if !keepLMC {
		lmc = uint8(r.number("an LMC", 0, 7))
	}
	return func() error {
		isSwitch := c.isSwitch(end.Node)
		if isSwitch && end.Port != 0 {
			return fmt.Errorf("a switch has its LID on port 0; write %v", c.name(topo.Endpoint{Node: end.Node}))
		}
		port := c.fabric.Port(end)
		if keepLMC {
			lmc = port.LMC()
		}
		port.SetLID(lid, lmc)

		// As in ibsim, the nearest switch shows a change, so that the SM looks again.
		if far, cabled := c.peer(end); cabled {
			end = far
		}
		if c.isSwitch(end.Node) {
			c.nodes.SMA(end.Node).MarkPortStateChange()
		}
		return nil
	}
}

// owner returns the end port that has a LID.
func (c *Console) owner(lid wire.LID) (topo.Endpoint, error) {
	for node := range c.fabric.Topology().Nodes() {
		for _, end := range (place{node: node}).ports() {
			if port := c.fabric.Port(end); port.LID() != 0 && port.Owns(lid) {
				return end, nil
			}
		}
	}
	return topo.Endpoint{}, fmt.Errorf("no port has LID %d; Dump shows the LIDs", lid)
}

func (c *Console) route(r *request) func() error {
	source := wire.LID(r.number("a LID", 1, uint64(wire.MaxUnicastLID)))
	target := wire.LID(r.number("a second LID", 1, uint64(wire.MaxUnicastLID)))
	return func() error {
		from, err := c.owner(source)
		if err != nil {
			return err
		}
		to, err := c.owner(target)
		if err != nil {
			return err
		}
		r.printf("From node %q port %d lid %d\n", c.name(from).node.ID(), from.Port, source)
		at, visited := from, map[topo.NodeIndex]bool{}
		for at != to && (at.Node != to.Node || to.Port != 0) {
			out, err := c.exit(at, target, visited)
			if err != nil {
				return err
			}
			at, _ = c.peer(out)
			r.printf("[%d] -> %v\n", out.Port, c.name(at))
		}
		r.printf("To node %q port %d lid %d\n", c.name(at).node.ID(), at.Port, target)
		return nil
	}
}

// exit returns the port by which a packet that is not yet home leaves a node.
func (c *Console) exit(at topo.Endpoint, target wire.LID, visited map[topo.NodeIndex]bool) (topo.Endpoint, error) {
	node := c.name(at).node
	switch table := c.nodes.SMA(at.Node).Forwarding(); {
	case node.Type() != wire.Switch && len(visited) > 0:
		return at, fmt.Errorf("the route ends at %v, which does not have LID %d", c.name(at), target)
	case node.Type() != wire.Switch:
	case visited[at.Node]:
		return at, fmt.Errorf("the route to LID %d goes round in a circle through %v", target, node)
	case int(target) >= len(table) || table[target] == 0 || int(table[target]) > node.NumPorts():
		return at, fmt.Errorf("%v has no route to LID %d", node, target)
	default:
		at.Port = table[target]
	}
	visited[at.Node] = true
	if state := c.fabric.Port(at).State(); state != wire.PortActive {
		return at, fmt.Errorf("the route to LID %d leaves by %v, whose state is %v", target, c.name(at), state)
	}
	return at, nil
}
