package testbed

import (
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// AdaptiveRouting holds the settings of adaptive routing.
type AdaptiveRouting struct {
	// SLs are the service levels that use it. With none it is off.
	SLs wire.SLSet
	// ReorderTimeout is the least time for which an adapter waits for a missing packet before it takes that as lost.
	// Unless it is above 0, it follows from the size of the fabric and its slowest link.
	ReorderTimeout sim.Duration
}

// settlingTime is how long the tables and the ports must have been left alone before the port groups follow them.
// It spares deriving the groups again for each SMP of a sweep.
const settlingTime = 100 * sim.Microsecond

// groupUpdates keeps the switches' port groups in step with their tables and links. The vendor's management datagrams for
// that are not public, so the director does it.
type groupUpdates struct {
	adapters hca.AdaptiveRouting
	// unsettled has an entry for each node, which is true while that switch has a report of a change under way.
	unsettled []bool
	reports   uint64 // How many reports have reached the director.
	updates   uint64 // How often the groups have been derived. An update covers all earlier changes, so it makes their reports void.
}

func (t *Testbed) enableAdaptiveRouting() {
	settings := t.options.Adaptive
	if settings.SLs == 0 {
		return
	}
	t.portGroups = &groupUpdates{
		adapters:  hca.AdaptiveRouting{SLs: settings.SLs},
		unsettled: make([]bool, t.Topology().Len()),
	}
	for spec := range t.Topology().Nodes() {
		if node := spec.Index(); t.switches[node] != nil {
			t.switches[node].EnableAdaptiveRouting(settings.SLs, func(linkFailed bool) { t.reportChange(node, linkFailed) })
		} else {
			t.hcas[node].EnableAdaptiveRouting(&t.portGroups.adapters)
		}
	}
}

// reportChange runs on a switch. The news of a failed link reaches all others at the next possible stop, so that they
// cease to send packets to a switch that has no way onward.
func (t *Testbed) reportChange(node topo.NodeIndex, linkFailed bool) {
	u, clock, engine := t.portGroups, t.fabric.Node(node).Sim(), t.Engine()
	updates := u.updates
	switch {
	case linkFailed && updates > 0:
		clock.RequestStop(sim.StopNotice, func() {
			if u.updates == updates {
				t.UpdatePortGroups()
			}
		})
	case !u.unsettled[node]:
		u.unsettled[node] = true
		clock.RequestStop(settlingTime/2, func() {
			if u.updates != updates {
				return
			}
			u.unsettled[node] = false
			u.reports++
			last := u.reports
			engine.At(engine.Now().Add(settlingTime), func() {
				if u.updates == updates && u.reports == last {
					t.UpdatePortGroups()
				}
			})
		})
	}
}

// UpdatePortGroups derives the port groups from the tables that the switches hold now, if adaptive routing is on. That happens by
// itself soon after any change. The director calls it when a subnet has come up, so that its first packets have the groups too.
func (t *Testbed) UpdatePortGroups() {
	u := t.portGroups
	if u == nil {
		return
	}
	u.updates++
	clear(u.unsettled)
	table := func(node topo.NodeIndex) []wire.PortNum { return t.switches[node].Forwarding() }
	works := func(end topo.Endpoint) bool { // A port that has been cabled anew no longer leads where the topology says.
		planned, _ := t.Topology().Node(end.Node).Peer(end.Port)
		actual, _ := t.fabric.Port(end).Peer()
		return actual == planned && t.fabric.Port(end).State() == wire.PortActive
	}
	for node, groups := range route.DerivePortGroups(t.Topology(), table, works) { // The order of the map does not affect the result.
		t.switches[node].SetPortGroups(groups)
	}
	u.adapters.Peers, u.adapters.ReorderTimeout = t.tolerantLIDs(), t.reorderTimeout()
}

// reorderTimeout by default outlasts any delay that load alone is likely to cause, so that a sound fabric sends nothing twice.
// The worst load is that of all hosts on the slowest link, where a packet waits for about one buffer from each.
func (t *Testbed) reorderTimeout() sim.Duration {
	if given := t.options.Adaptive.ReorderTimeout; given > 0 {
		return given
	}
	const margin, least = 4, 100 * sim.Microsecond
	var slowest, hosts sim.Duration
	for cable := range t.Topology().Cables() {
		if port := t.fabric.Port(cable.A); port.State() == wire.PortActive {
			slowest = max(slowest, port.BufferTime())
		}
		if t.hcas[cable.A.Node] != nil || t.hcas[cable.B.Node] != nil {
			hosts++
		}
	}
	return min(max(least, margin*hosts*min(slowest, sim.Second)), sim.Minute)
}

// tolerantLIDs tells for each LID whether its adapter can take packets out of order.
func (t *Testbed) tolerantLIDs() []bool {
	tolerant := make([]bool, int(wire.MaxUnicastLID)+1)
	for _, h := range t.hcas {
		if h == nil || !h.Model().PlacesOutOfOrder() {
			continue
		}
		for number := range h.Node().Spec().Peers() {
			port := h.Node().Port(number)
			for lid := port.LID(); port.Owns(lid) && lid <= wire.MaxUnicastLID; lid++ {
				tolerant[lid] = true
			}
		}
	}
	return tolerant
}

// Diverted returns how many packets adaptive routing has sent by a port of a switch, in place of the one that the table names.
func (t *Testbed) Diverted(end topo.Endpoint) uint64 {
	if s := t.switches[end.Node]; s != nil {
		return s.Diverted(end.Port)
	}
	return 0
}
