package faults

import (
	"slices"
	"strconv"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

var linkKinds = []*kind{
	outageKind("link_down", cutLink, true, "Cuts a link, at both ends."),
	outageKind("link_up", cutLink, false, "Mends a link that a fault has cut."),
	{"link_rate", "Changes the rate of a link.", func() action { return new(rateChange) }},
	{"bit_errors", "Flips bits on a link, in both directions.", func() action { return new(bitErrors) }},
	outageKind("stall", stallNode, true, "Has a node take nothing from its buffers. Its links stay up."),
	outageKind("node_down", powerOff, true, "Drops a node's links. A host crashes."),
	outageKind("node_up", powerOff, false, "Brings back a node that a fault has taken down."),
}

// site is the node that a fault is at, or the link in one of its ports.
type site struct {
	node *topo.Node
	port *wire.PortNum
}

func (s *site) nodeKeys(l *List) spec.Keys {
	return spec.Keys{spec.NewKey("node", &s.node, l.Setup.Node(), "The node.").Required()}
}

func (s *site) linkKeys(l *List) spec.Keys {
	return spec.Keys{
		spec.NewKey("node", &s.node, l.Setup.Node(), "The node at either end of the link.").Required(),
		spec.NewKey("port", &s.port, spec.Optional(steps.PortNumber), "Its port. A switch needs one.").Usually("the lowest cabled"),
	}
}

func (s *site) checkLink(at *spec.Value) error {
	usual, _ := s.node.UsualPort()
	switch {
	case cabledPorts(s.node) == "":
		return at.Get("node").Errorf("%v has no cable", s.node).Remedy("choose another node")
	case s.port == nil && s.node.Type() == wire.Switch:
		return at.Errorf(`the key "port" is missing`).Remedy("%v has cables in ports %s", s.node, cabledPorts(s.node))
	case s.port == nil:
		s.port = &usual.Port
	}
	if _, cabled := s.node.Peer(*s.port); !cabled {
		return at.Get("port").Errorf("%v has no cable in port %d", s.node, *s.port).Remedy("it has cables in ports %s", cabledPorts(s.node))
	}
	return nil
}

func cabledPorts(node *topo.Node) string {
	var ports []string
	for port := range node.Peers() {
		ports = append(ports, strconv.Itoa(int(port)))
	}
	return input.List(ports)
}

func (s *site) end() topo.Endpoint { return topo.Endpoint{Node: s.node.Index(), Port: *s.port} }

// link names the cable by its lesser end, whichever the fault was given.
func (s *site) link() topo.Endpoint {
	near := s.end()
	if far, _ := s.node.Peer(near.Port); far.Node < near.Node || far.Node == near.Node && far.Port < near.Port {
		return far
	}
	return near
}

// rateChanges lists, for each link, the faults that are in force, from the first to begin.
type rateChanges map[topo.Endpoint][]*rateChange

// rateChange makes a link faster or slower.
type rateChange struct {
	site
	rate, before wire.LinkRate
	run          *steps.Run
	acted        uint64
}

func (c *rateChange) keys(l *List) spec.Keys {
	return append(c.linkKeys(l), spec.NewKey("link", &c.rate, steps.LinkRate, "The new rate.").Required())
}

func (c *rateChange) check(at *spec.Value) error { return c.checkLink(at) }

func (c *rateChange) install(r *steps.Run, _ string) error {
	c.run = r
	return nil
}

func (c *rateChange) inForce() rateChanges {
	return *steps.Shared(c.run, func() *rateChanges { return &rateChanges{} })
}

func (c *rateChange) begin() {
	c.before = c.run.Bed.Fabric().SetLinkRate(c.end(), c.rate)
	c.inForce()[c.link()] = append(c.inForce()[c.link()], c)
	c.acted++
}

// undo leaves the rate of a later fault as it is, and has that one restore what was before both.
func (c *rateChange) undo() {
	changes := c.inForce()[c.link()]
	i := slices.Index(changes, c)
	if i+1 < len(changes) {
		changes[i+1].before = c.before
	} else {
		c.run.Bed.Fabric().SetLinkRate(c.end(), c.before)
	}
	c.inForce()[c.link()] = slices.Delete(changes, i, i+1)
}

func (c *rateChange) acts() (count uint64, required bool) { return c.acted, true }

// bitErrors corrupts the packets on a link, the longer the likelier.
type bitErrors struct {
	site
	fabricFault
}

func (b *bitErrors) keys(l *List) spec.Keys {
	perBit := spec.Optional(spec.Quantity(unit.Probability, 0, sim.Certain))
	return append(b.linkKeys(l), spec.NewKey("rate", &b.rate, perBit, "The chance for each bit, such as `1e-9`.").Required())
}

func (b *bitErrors) check(at *spec.Value) error { return b.checkLink(at) }

func (b *bitErrors) install(r *steps.Run, id string) (err error) {
	b.installed, err = r.Bed.Fabric().AddBitErrors(id, b.end(), *b.rate)
	return err
}
