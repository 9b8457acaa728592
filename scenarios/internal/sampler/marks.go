package sampler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/diagnosis"
	"github.com/ibfab/ibfab/scenarios/internal/director"
	"github.com/ibfab/ibfab/scenarios/series"
	"github.com/ibfab/ibfab/sim"
)

const (
	// mostMarks bounds those of one kind, those of one fault's acts, and the outages of one link.
	mostMarks = 64
	// rerouteGap is the calm after which a change of the tables counts as a new reroute.
	rerouteGap = sim.Millisecond
)

// marks notes what happens to the fabric. Until the run ends, their times count from power-on.
type marks struct {
	run     *director.Run
	rates   *diagnosis.Rates
	lists   map[markKey]*markList
	outages map[topo.Endpoint]*outages // By the lower end of the link.
	slow    map[topo.Endpoint]bool
	// beforeChange is called at a stop, before a fault or just after new tables may have changed the way of packets.
	beforeChange func()
	lastChange   sim.Time // Of any table.
}

type markKey struct {
	kind  series.MarkKind
	fault string
}

// markList holds marks of one kind. Those that are no more than gap apart are joined, and gap grows to keep the list short.
type markList struct {
	marks []series.Mark
	gap   sim.Duration
}

func watchMarks(run *director.Run, beforeChange func()) *marks {
	f := run.Bed.Fabric()
	m := &marks{
		run: run, rates: diagnosis.NewRates(f), lists: map[markKey]*markList{}, outages: map[topo.Endpoint]*outages{}, slow: map[topo.Endpoint]bool{},
		beforeChange: beforeChange, lastChange: -sim.Time(rerouteGap),
	}
	f.Observe(fabric.On(fabric.PortState, fabric.SubnetUp, fabric.Deadlock, fabric.FaultAct), m.see)
	for _, fault := range run.Setup.Faults.All {
		fault.BeforeChange = func(begins bool) {
			beforeChange()
			m.noteSlowLinks()
			kind := series.FaultEnds
			if begins {
				kind = series.FaultBegins
			}
			m.add(markKey{kind, fault.ID}, run.Now(), fault.ID, nil)
		}
	}
	return m
}

// up begins to watch links and tables, at time 0.
func (m *marks) up() {
	for cable := range m.run.Setup.Topology.Cables() {
		if m.run.Bed.Fabric().Port(cable.A).State() == wire.PortDown {
			m.outagesOf(slices.MinFunc([]topo.Endpoint{cable.A, cable.B}, topo.Endpoint.Compare)).begin(0)
		}
	}
	if !m.run.Setup.BringUp.Manages && m.run.Setup.ExecAt == nil { // Nothing will write a table.
		return
	}
	for _, node := range m.run.Setup.Topology.OfType(wire.Switch) {
		clock := m.run.Bed.Fabric().Node(node.Index()).Sim()
		m.run.Bed.Switch(node.Index()).KeepHistory(func() { clock.RequestStop(sim.StopNotice, m.tableChanged) })
	}
}

func (m *marks) tableChanged() {
	now := m.run.Now()
	if now.Sub(m.lastChange) >= rerouteGap {
		m.add(markKey{kind: series.Reroute}, now-sim.Time(sim.StopNotice), "forwarding tables change", nil)
		m.beforeChange()
		for _, node := range m.run.Setup.Topology.OfType(wire.Switch) {
			m.run.Bed.Switch(node.Index()).ForgetHistory(m.lastChange)
		}
	}
	m.lastChange = now
}

func (m *marks) see(e *fabric.Event) {
	if !m.run.Up() {
		return
	}
	at, node := topo.Endpoint{Node: e.Node, Port: e.Port}, m.run.Setup.Topology.Node(e.Node)
	place := func(what string) string { return what + " at " + m.run.Setup.Topology.PortName(at) }
	far, cabled := node.Peer(e.Port)
	switch {
	case e.Kind == fabric.FaultAct:
		m.add(markKey{series.FaultActs, e.Fault.Name()}, e.At, e.Fault.Name(), &at)
	case e.Kind == fabric.SubnetUp:
		m.add(markKey{kind: series.Sweep}, e.At, "the subnet is up", nil)
	case e.Kind == fabric.Deadlock:
		m.add(markKey{kind: series.Deadlock}, e.At, place("deadlock"), &at)
	case !cabled || far.Compare(at) < 0: // The other end tells of the link.
	case e.State == wire.PortDown:
		m.outagesOf(at).begin(m.run.SinceZero(e.At))
		m.add(markKey{kind: series.LinkDown}, e.At, place("link down"), &at)
	case e.State == wire.PortActive:
		m.outagesOf(at).end(m.run.SinceZero(e.At))
		m.add(markKey{kind: series.LinkUp}, e.At, place("link up"), &at)
	}
}

func (m *marks) outagesOf(lowerEnd topo.Endpoint) *outages {
	if m.outages[lowerEnd] == nil {
		m.outages[lowerEnd] = new(outages)
	}
	return m.outages[lowerEnd]
}

func (m *marks) add(key markKey, at sim.Time, text string, port *topo.Endpoint) {
	list := m.lists[key]
	if list == nil {
		list = new(markList)
		m.lists[key] = list
	}
	list.add(series.Mark{Kind: key.kind, At: sim.Duration(at), Until: sim.Duration(at), Count: 1, Text: text, Port: port})
	for len(list.marks) > mostMarks {
		before := list.marks
		list.marks, list.gap = before[:0], max(sim.Microsecond, 2*list.gap)
		for _, mark := range before {
			list.add(mark)
		}
	}
}

func (l *markList) add(mark series.Mark) {
	// Links that change at one moment stay apart while there is room, so that each is known by its port.
	staysApart := l.gap == 0 && (mark.Kind == series.LinkDown || mark.Kind == series.LinkUp)
	if n := len(l.marks); n > 0 && mark.At-l.marks[n-1].Until <= l.gap && !staysApart {
		l.marks[n-1].Until, l.marks[n-1].Count = mark.Until, l.marks[n-1].Count+mark.Count
	} else {
		l.marks = append(l.marks, mark)
	}
}

func (m *marks) noteSlowLinks() {
	for cable := range m.run.Setup.Topology.Cables() {
		if m.rates.IsSlow(m.run.Bed.Fabric().Port(cable.A)) {
			m.slow[cable.A], m.slow[cable.B] = true, true
		}
	}
}

func (m *marks) finish(all *series.Series) {
	m.noteSlowLinks()
	all.Slow, all.Outages = slices.SortedFunc(maps.Keys(m.slow), topo.Endpoint.Compare), map[topo.Endpoint][]series.Outage{}
	for at, link := range m.outages {
		if link.end(all.End); len(link.past) > 0 {
			far, _ := all.Topology.Node(at.Node).Peer(at.Port)
			all.Outages[at], all.Outages[far] = link.past, link.past
		}
	}
	for _, list := range m.lists {
		for _, mark := range list.marks {
			mark.At, mark.Until = mark.At+all.Start, mark.Until+all.Start
			all.Marks = append(all.Marks, mark)
		}
	}
	slices.SortFunc(all.Marks, func(a, b series.Mark) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Text, b.Text))
	})
}
