package sm

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad/group"
	"github.com/ibfab/ibfab/sim"
)

// treeInterval is the least time from one writing of multicast trees to the next. The joins and leaves in between are written together.
const treeInterval = sim.Millisecond

// planGroups follows a new plan. It makes the groups that the partitions call for, and has every tree planned anew.
func (s *sweep) planGroups() {
	groups := &s.sa.groups
	groups.Capacity = group.MaxGroups
	s.subnet.trees = s.subnet.planned.NewTrees()
	for _, n := range s.reached {
		if n.trees = s.subnet.trees; n.isSwitch() {
			groups.Capacity = min(groups.Capacity, int(n.switchInfo.MulticastFDBCap))
		}
	}
	for _, problem := range groups.Define(s.settings.Groups(), s.config.SubnetTimeout, s.subnet.planned.HasPorts()) {
		s.report(problem)
	}
	groups.ChangeAll()
}

// updateTrees plans the trees of the groups whose members have changed, and returns the switches that need new tables.
func (m *Manager) updateTrees() []topo.NodeIndex {
	return m.subnet.trees.Update(m.sa.groups.TakeChanges(), m.sa.groups.Members)
}

// scheduleTrees has the trees written soon, if some are out of date. A sweep that is under way calls this again at its end.
func (m *Manager) scheduleTrees() {
	if m.sa.groups.HasChanges() && m.sweep == nil && !m.stopped && !m.treeTimer.Running() {
		m.treeTimer.StartAt(max(m.layer.Node().Now(), m.nextTrees))
	}
}

// writeTrees is a sweep that discovers nothing, and only writes the multicast tables that have changed. It needs the routes
// of the last sweep, so if that has left work undone, the trees wait for the next.
func (m *Manager) writeTrees() {
	if m.sweep != nil || m.subnet.needsPlanning || m.subnet.needsConfiguring {
		return
	}
	s, upEventDue := &sweep{Manager: m, number: m.stats.Sweeps}, m.subnet.upEventDue
	m.sweep, m.nextTrees = s, m.layer.Node().Now().Add(treeInterval)
	m.subnet.needsConfiguring = true // If this sweep is abandoned, the next one finishes its work.
	for _, index := range m.updateTrees() {
		n := m.view.nodes[index]
		m.smps.tasks.Add(func() {
			s.writeBlocks(n, m.subnet.planned.MulticastTable(n.planned()))
			s.setSwitchInfo(n, func() {})
		})
	}
	m.smps.then(func() {
		m.sweep, m.subnet.needsConfiguring, m.subnet.upEventDue = nil, false, upEventDue || m.sweepRequested
		if m.sweepRequested {
			m.startSweep()
		}
		m.scheduleTrees()
	})
}

// TreesPending reports whether the manager is yet to write multicast tables for joins or leaves that it has answered.
func (m *Manager) TreesPending() bool {
	return m.treeTimer.Running() || m.sweep != nil && (m.subnet.needsConfiguring || m.sa.groups.HasChanges())
}

// askToReregister tells the clients of a port that was Active before the SA knew it to join and subscribe again. That is so
// after a restart, and when a part of the fabric comes back within reach. It waits until the SA can serve them.
func (s *sweep) askToReregister(p *port) {
	if info := p.info; p.mustReregister && info.Capabilities&attr.CapClientReregister != 0 {
		info.ClientReregister = true
		s.setPort(p, info)
	}
}
