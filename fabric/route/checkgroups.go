package route

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// GroupFindings are what a check has found of the port groups that adaptive routing would use.
type GroupFindings struct {
	// Largest is the most ports in a group that packets among hosts meet.
	Largest int
	// CreditLoop is like [Findings.CreditLoop], for packets that take any member of each group, together with those on static routes.
	CreditLoop []topo.Endpoint
}

// checkGroups walks from every leaf along all members of the groups, and adds the turns to those of the tables.
// It relies on nothing that the derivation of the groups has worked out.
func (c *checker) checkGroups(groups []*PortGroups) (found GroupFindings) {
	g := c.graph
	visited, members, checked := make([]bool, g.size()), make([]portSet, g.size()), map[uint16]bool{}
	var visit func(v vertex, lid wire.LID)
	visit = func(v vertex, lid wire.LID) {
		if visited[v] {
			return
		}
		group := groups[v].Of(lid)
		visited[v], members[v], found.Largest = true, portSet{}, max(found.Largest, len(group))
		for _, port := range group {
			members[v].add(port)
		}
		for _, port := range group {
			i := c.arcAt[v][port]
			visit(g.arcs[i].to, lid)
			c.waits.onward[i].include(&members[g.arcs[i].to])
		}
	}
	for lid := wire.LID(1); lid <= c.MaxLID() && len(groups) > 0; lid++ {
		if class := groups[0].classOf[lid]; !checked[class] {
			checked[class] = true
			clear(visited)
			for _, leaf := range c.leaves {
				visit(leaf, lid)
			}
		}
	}
	found.CreditLoop = c.creditLoop()
	return found
}
