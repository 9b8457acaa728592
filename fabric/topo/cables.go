package topo

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Star returns one switch, called switch-0, with a CA of each name on ports 1, 2 and so on.
func Star(names ...string) (*Topology, error) {
	if len(names) < 1 || len(names) > MaxPorts {
		return nil, refuse("a star cannot have %d hosts", len(names)).Remedy("list from 1 to %d names", MaxPorts)
	}
	if err := checkNamed(names...); err != nil {
		return nil, err
	}
	var g generator
	for i, name := range names {
		g.addHost(i, name, 1)
	}
	hub := g.addSwitch(0, "switch-0", len(names))
	for i := range names {
		g.join(NodeIndex(i), 1, hub, i+1)
	}
	return g.finish()
}

func checkNamed(names ...string) error {
	if slices.Contains(names, "") {
		return refuse("a node has an empty name").Remedy("name it")
	}
	return nil
}

// Link is a cable between two nodes given by name, for [Cables].
type Link struct {
	A     string
	PortA wire.PortNum
	B     string
	PortB wire.PortNum
	Rate  wire.LinkRate // Zero to state none.
	Delay sim.Duration  // Zero for the fabric's default.
}

// LinkError tells which of the links given to [Cables] is wrong.
type LinkError struct {
	Index int
	Err   error
}

func (e *LinkError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *LinkError) Unwrap() error { return e.Err }

// Cables returns the listed switches, joined by links. Every other name in a link is a CA. The CAs
// come first, in order of mention, and a node has as many ports as the highest that it uses.
func Cables(switches []string, links []Link) (*Topology, error) {
	if err := checkNamed(switches...); err != nil {
		return nil, err
	}
	ports := make(map[string]int)
	for _, name := range switches {
		ports[name] = 1
	}
	var hosts []string
	mention := func(name string, p wire.PortNum) {
		if ports[name] == 0 {
			hosts = append(hosts, name)
		}
		ports[name] = max(ports[name], 1, min(int(p), MaxPorts))
	}
	for i, link := range links {
		if err := checkNamed(link.A, link.B); err != nil {
			return nil, &LinkError{i, err}
		}
		mention(link.A, link.PortA)
		mention(link.B, link.PortB)
	}

	var g generator
	nodes := make(map[string]NodeIndex)
	for i, name := range hosts {
		nodes[name] = g.addHost(i, name, ports[name])
	}
	for i, name := range switches {
		nodes[name] = g.addSwitch(i, name, ports[name])
	}
	if g.err != nil {
		return nil, g.err
	}
	for i, link := range links {
		cable := Cable{Endpoint{nodes[link.A], link.PortA}, Endpoint{nodes[link.B], link.PortB}, link.Rate, link.Delay}
		if err := g.builder.Connect(cable); err != nil {
			return nil, &LinkError{i, err}
		}
	}
	return g.finish()
}
