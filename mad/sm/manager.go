package sm

import (
	"fmt"
	"maps"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

const firstFollowUp = sim.Millisecond

// Manager is a running subnet manager. Its methods are for its own node, or for the director at a stop.
type Manager struct {
	layer      *mad.Layer
	settings   route.Options
	config     Config
	agents     []*mad.Agent
	smps       *smpQueue
	congestion *mad.Agent // Nil unless the subnet has congestion control.
	sa         *administrator
	stats      Stats

	subnet subnet
	lids   map[wire.GUID]wire.LID // Every base LID ever given, so that a port that returns gets its own.
	view   *view                  // What the last sweep planned and wrote; nil before the first.

	sweep          *sweep // The one under way.
	sweepRequested bool   // Something has happened that the sweep under way may have missed.
	timer          *sim.Timer
	// A switch that has sent a trap may not send another for a subnet time-out, so sweeps follow one up at growing intervals.
	followUp    *sim.Timer
	followUpGap sim.Duration // 0 if none is due.
	waiting     []func()     // To be called once a sweep that begins from now on is done.
	reported    map[string]bool
	treeTimer   *sim.Timer
	nextTrees   sim.Time // The earliest time at which multicast trees are written again.
	stopped     bool
	crashed     bool // It was stopped by a crash of its host.
}

// Start starts a manager on a layer's port, and its first sweep. It fails if another agent there serves SMInfo, traps or the SA.
// The caller should also give the port the capability IsSM, as a testbed does.
//
// The manager fills in the settings' Manager and PKeyCapacity. Ports keep the LIDs that it gives them, or else those that they have.
// It writes SL-to-VL and arbitration tables only if one of them is set.
func Start(layer *mad.Layer, settings route.Options, config Config) (*Manager, error) {
	m := &Manager{layer: layer, settings: settings, config: config.withDefaults(), lids: maps.Clone(settings.LIDs), reported: make(map[string]bool)}
	m.timer = layer.Node().NewTimer(m.sweepPeriodically)
	m.followUp = layer.Node().NewTimer(m.Sweep)
	m.treeTimer = layer.Node().NewTimer(m.writeTrees)
	m.smps = &smpQueue{config: &m.config, stats: &m.stats, onTimeout: m.handleTimeout}
	if err := m.begin(); err != nil {
		return nil, err
	}
	return m, nil
}

// begin starts the manager knowing nothing of the fabric but the LIDs that it has given, which OpenSM too keeps in a file.
func (m *Manager) begin() error {
	m.subnet, m.sa = subnet{nodes: make(map[wire.GUID]*node)}, newAdministrator(m)
	m.view, m.agents, m.followUpGap, m.stopped, m.crashed = nil, nil, 0, false, false
	if err := m.register(); err != nil {
		m.Stop()
		return fmt.Errorf("sm: the port cannot take a subnet manager: %w", err)
	}
	m.Sweep()
	return nil
}

// crash follows the crash of the manager's host, which has removed its agents.
func (m *Manager) crash() {
	m.agents = nil
	m.Stop()
	m.crashed = true
}

// Resume is for when the manager's node is back after being down. If the node has crashed, the manager starts again as a daemon
// would, without its view of the fabric or the SA's subscriptions, members and services. Otherwise it sweeps.
func (m *Manager) Resume() error {
	if m.crashed {
		return m.begin()
	}
	m.Sweep()
	return nil
}

func (m *Manager) register() (err error) {
	add := func(class wire.Class, receive func(*mad.Agent, mad.Received), methods ...wire.Method) (agent *mad.Agent) {
		if err != nil {
			return nil
		}
		r := mad.Registration{
			QP:      class.QP(),
			Service: &mad.Service{Class: class, Version: class.Version(), Methods: methods},
			Receive: func(r mad.Received) { receive(agent, r) },
			Crashed: m.crash,
		}
		if class.HasRMPP() {
			r.RMPPVersion = wire.RMPPVersion
		}
		if agent, err = m.layer.Register(r); err == nil {
			m.agents = append(m.agents, agent)
		}
		return agent
	}
	m.smps.agent = add(wire.ClassSubnDirected, m.receiveSMP, wire.MethodGet, wire.MethodSet)
	add(wire.ClassSubn, m.receiveSMP, wire.MethodGet, wire.MethodSet, wire.MethodTrap)
	m.sa.agent = add(wire.ClassSA, m.sa.receive, wire.MethodGet, wire.MethodSet, wire.MethodGetTable, wire.MethodGetMulti, wire.MethodDelete)
	if err != nil {
		return err
	}
	return m.registerCongestion()
}

// Stop ends the manager and its SA. The fabric keeps what was written.
func (m *Manager) Stop() {
	m.stopped, m.crashed, m.sweep = true, false, nil
	m.timer.Stop()
	m.followUp.Stop()
	m.smps.clear()
	m.treeTimer.Stop()
	m.sa.timer.Stop()
	for _, agent := range m.agents {
		agent.Unregister()
	}
}

// Sweep starts a sweep, now or after the one under way. A CA raises no trap for its link, so a manager
// whose own link comes up may otherwise wait for its next periodic sweep.
func (m *Manager) Sweep() {
	if m.sweepRequested = true; m.sweep == nil {
		m.startSweep()
	}
}

// SetPartitions replaces the partitions and starts a sweep. If done is not nil, it is called once the tables are set.
func (m *Manager) SetPartitions(partitions *route.Partitions, done func()) {
	m.settings.Partitions, m.subnet.needsPlanning = partitions, true
	if done != nil {
		m.waiting = append(m.waiting, done)
	}
	m.Sweep()
}

// Stats returns the counts so far.
func (m *Manager) Stats() Stats { return m.stats }

// Busy reports whether a sweep is under way, a tree is to be written, or the SA has a request to answer.
func (m *Manager) Busy() bool { return m.sweep != nil || m.treeTimer.Running() || m.sa.timer.Running() }

func (m *Manager) sweepPeriodically() {
	m.subnet.retryExcluded()
	m.Sweep()
}

// startSweep begins a sweep, in place of any that is under way. Little is lost, since each builds on what is known.
func (m *Manager) startSweep() {
	if m.stopped {
		return
	}
	m.smps.clear()
	m.followUp.Stop()
	m.stats.Sweeps++
	m.sweepRequested, m.sweep = false, &sweep{Manager: m, number: m.stats.Sweeps, waiters: len(m.waiting)}
	m.sweep.start()
}

// handleTimeout starts afresh if the fabric has changed, since an SMP that crosses a dead link would hold the sweep up
// through all its attempts.
func (m *Manager) handleTimeout() {
	if m.sweepRequested {
		m.startSweep()
	}
}

// endSweep is called after the last step of a sweep. Configured says whether the fabric now has all its settings.
func (m *Manager) endSweep(configured bool) {
	var served []func()
	upEventDue := configured && m.subnet.upEventDue
	if configured {
		served, m.waiting = m.waiting[:m.sweep.waiters], m.waiting[m.sweep.waiters:]
		m.subnet.upEventDue = false
	}
	m.sweep = nil
	if !m.timer.Running() && m.config.SweepInterval > 0 {
		m.timer.Start(m.config.SweepInterval)
	}
	if gap := m.followUpGap; gap > 0 && int64(gap) < m.config.SubnetTimeout.Picoseconds() {
		m.followUp.Start(gap)
		m.followUpGap *= 2
	}
	if upEventDue && m.config.OnSubnetUp != nil {
		m.config.OnSubnetUp()
	}
	for _, done := range served {
		done()
	}
	if m.sweepRequested && m.sweep == nil {
		m.startSweep()
	}
	m.scheduleTrees()
}

func (m *Manager) report(problem error) {
	if text := problem.Error(); m.config.OnProblem != nil && !m.reported[text] {
		m.reported[text] = true
		m.config.OnProblem(problem)
	}
}
