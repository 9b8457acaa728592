package topo

import "fmt"

// Ring returns switches in a circle, each with so many hosts. It is a [Torus] of one dimension.
func Ring(switches, hosts int) (*Topology, error) {
	if switches < 1 {
		return nil, refuse("a ring cannot have %d switches", switches).Remedy("give it at least one")
	}
	return Torus([]int{switches}, hosts)
}

// Torus returns a grid of switches that wraps around in every dimension, each with so many hosts.
// They are called switch-N and host-N, from 0, and the last dimension varies fastest.
//
// A switch has its hosts on the lowest ports, and then two ports for each dimension: to the next
// switch and to the one before. A dimension of two has one cable between the pair.
func Torus(dims []int, hosts int) (*Topology, error) {
	if len(dims) == 0 {
		return nil, refuse("the torus has no dimensions").Remedy("list the switches along each, such as [4, 4]")
	}
	switches := 1
	for _, size := range dims {
		if size < 1 {
			return nil, refuse("a torus cannot be %d switches wide", size).Remedy("make each dimension at least 1")
		}
		switches = boundedProduct(switches, size)
	}
	g, first := populate(switches, hosts, 2*len(dims))
	if g.err != nil {
		return nil, g.err
	}
	stride := switches
	for d, size := range dims {
		stride /= size
		port := hosts + 2*d + 1
		for i := range switches {
			if i/stride%size < size-1 {
				g.join(first+NodeIndex(i), port, first+NodeIndex(i+stride), port+1)
			} else if size > 2 {
				g.join(first+NodeIndex(i), port, first+NodeIndex(i-(size-1)*stride), port+1)
			}
		}
	}
	return g.finish()
}

// Dragonfly returns groups of so many switches, each with so many hosts. They are called switch-N and
// host-N, from 0, group by group. Every two switches of a group have a cable, and so have every two
// groups; the switches of a group take turns to carry those.
//
// A switch has its hosts on the lowest ports, then its own group, then other groups.
func Dragonfly(groups, switches, hosts int) (*Topology, error) {
	if groups < 1 || switches < 1 {
		return nil, refuse("a dragonfly cannot have %d groups of %d switches", groups, switches).Remedy("give it at least one of each")
	}
	total := boundedProduct(groups, switches)
	if err := checkSize(total, 0); err != nil {
		return nil, err
	}
	localPorts, globalPorts := switches-1, (groups+switches-2)/switches
	g, first := populate(total, hosts, localPorts+globalPorts)
	if g.err != nil {
		return nil, g.err
	}
	member := func(group, i int) NodeIndex { return first + NodeIndex(group*switches+i) }
	for group := range groups {
		for a := range switches {
			for b := a + 1; b < switches; b++ {
				g.join(member(group, a), hosts+b, member(group, b), hosts+a+1)
			}
		}
		// Each group numbers the others from 0, leaving itself out.
		for other := group + 1; other < groups; other++ {
			out, back, firstPort := other-1, group, hosts+localPorts+1
			g.join(member(group, out%switches), firstPort+out/switches, member(other, back%switches), firstPort+back/switches)
		}
	}
	return g.finish()
}

// populate adds hosts and then switches, which have trunks free ports above those of their hosts.
func populate(switches, hosts, trunks int) (g *generator, firstSwitch NodeIndex) {
	if hosts < 0 || hosts > MaxPorts-trunks {
		return &generator{err: refuse("a switch cannot have %d hosts and %d cables to other switches", hosts, trunks).
			Remedy("keep each at 0 or more, and their sum within %d ports", MaxPorts)}, 0
	}
	ports := max(1, hosts+trunks)
	g = &generator{err: checkSize(switches*(hosts+1), switches*(hosts+ports))}
	if g.err != nil {
		return g, 0
	}
	for i := range switches * hosts {
		g.addHost(i, fmt.Sprintf("host-%d", i), 1)
	}
	for i := range switches {
		sw := g.addSwitch(i, fmt.Sprintf("switch-%d", i), ports)
		for port := range hosts {
			g.join(NodeIndex(i*hosts+port), 1, sw, port+1)
		}
	}
	return g, NodeIndex(switches * hosts)
}
