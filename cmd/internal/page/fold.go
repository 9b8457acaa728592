package page

import (
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// How much of a run a sequence chart shows.
const (
	shownAround = 2 // Messages before and after one that stands out.
	shownLast   = 5
	// A MAD of a new kind stands out within the first rows, and within the first after the subnet has come up.
	rowsForNovelty = 40
	// Trouble stands out, but only the first of a burst, in which few other messages come between.
	shownOfBurst, gapInBurst = 3, 8
	// A longer chart keeps its start and its end.
	rowsAtStart, rowsAtEnd = 90, 60
	leastWorthAFold        = 3
)

// sequence keeps the messages that stand out, with their neighbors, and counts the rest.
type sequence struct {
	rows     []sequenceRow
	hasMADs  bool
	count    int
	known    map[messageKind]bool
	bursts   map[messageKind]burst
	novelAt  int // The row at which the allowance for novelty began.
	isUp     bool
	trailing int       // Messages still to show after one that stood out.
	recent   []message // Those that may yet be shown, or folded.
	folded   fold
}

type burst struct{ length, last int }

// sequenceRow is a message, unless it is a fold of some.
type sequenceRow struct {
	message
	fold fold
}

// fold counts what a stretch of the run holds.
type fold struct {
	count                              int
	first, last                        sim.Time
	data, acks, others, lost, timeouts int
}

func (f *fold) add(m *message) {
	if f.count++; f.count == 1 {
		f.first = m.at
	}
	f.last = m.at
	switch {
	case m.kind == fabric.Timeout:
		f.timeouts++
	case m.kind != fabric.Tx:
	case m.rmpp.Type == wire.RMPPData:
		f.data++
	case m.rmpp.Type == wire.RMPPAck:
		f.acks++
	default:
		f.others++
	}
	if m.lost != 0 {
		f.lost++
	}
}

// absorb adds the row that follows the stretch.
func (f *fold) absorb(row *sequenceRow) {
	next := row.fold
	if next.count == 0 {
		next.add(&row.message)
	}
	if f.count == 0 {
		f.first = next.first
	}
	*f = fold{
		f.count + next.count, f.first, next.last,
		f.data + next.data, f.acks + next.acks, f.others + next.others, f.lost + next.lost, f.timeouts + next.timeouts,
	}
}

// messageKind is what makes two messages alike.
type messageKind struct {
	event  fabric.EventKind
	header wire.MADHeader
	rmpp   wire.RMPPType
	lost   fabric.DropReason
	fault  string
}

func (m *message) isTrouble() bool {
	return m.kind != fabric.Tx || m.lost != 0 || m.harm != 0 || m.header.Status != 0 || m.rmpp.Type > wire.RMPPAck ||
		m.header.Method == wire.MethodTrap
}

func (s *sequence) standsOut(m *message) bool {
	if m.kind == fabric.SubnetUp && !s.isUp { // What the steps do matters more than the bring-up before them.
		s.isUp, s.known, s.novelAt = true, nil, len(s.rows)
	}
	if s.known == nil {
		s.known, s.bursts = make(map[messageKind]bool), make(map[messageKind]burst)
	}
	h := m.header
	kind := messageKind{m.kind, wire.MADHeader{Class: h.Class, Method: h.Method, Attribute: h.Attribute, Status: h.Status}, m.rmpp.Type, m.lost, m.fault}
	if s.count++; m.isTrouble() {
		b := s.bursts[kind]
		if s.count-b.last > gapInBurst {
			b.length = 0
		}
		s.bursts[kind] = burst{b.length + 1, s.count}
		return b.length < shownOfBurst
	}
	if len(s.rows)-s.novelAt >= rowsForNovelty || s.known[kind] {
		return false
	}
	s.known[kind] = true
	return true
}

// foldMiddle keeps the chart from growing.
func (s *sequence) foldMiddle() {
	end := len(s.rows) - rowsAtEnd
	if end < rowsAtStart+leastWorthAFold {
		return
	}
	var middle fold
	for i := rowsAtStart; i < end || s.rows[i].fold.count > 0; i++ {
		middle.absorb(&s.rows[i])
		end = max(end, i+1)
	}
	s.rows = slices.Replace(s.rows, rowsAtStart, end, sequenceRow{fold: middle})
}

func (s *sequence) add(m *message) {
	s.hasMADs = s.hasMADs || m.kind == fabric.Tx
	switch {
	case s.standsOut(m):
		s.foldMiddle()
		s.unfold(shownAround)
		s.rows, s.trailing = append(s.rows, sequenceRow{message: *m}), shownAround
	case s.trailing > 0:
		s.rows, s.trailing = append(s.rows, sequenceRow{message: *m}), s.trailing-1
	default:
		if s.recent = append(s.recent, *m); len(s.recent) > shownLast+leastWorthAFold {
			s.folded.add(&s.recent[0])
			s.recent = slices.Delete(s.recent, 0, 1)
		}
	}
}

// unfold ends the stretch that is being folded, and shows so many of its last messages.
func (s *sequence) unfold(last int) {
	hidden := len(s.recent) - last
	if s.folded.count+hidden < leastWorthAFold {
		hidden = 0
	}
	for i := range hidden {
		s.folded.add(&s.recent[i])
	}
	if s.folded.count > 0 {
		s.rows = append(s.rows, sequenceRow{fold: s.folded})
	}
	for _, m := range s.recent[hidden:] {
		s.rows = append(s.rows, sequenceRow{message: m})
	}
	s.recent, s.folded = s.recent[:0], fold{}
}

// finish shows the end of the run, and finds where the MADs that did not arrive were meant to.
func (s *sequence) finish(f *fabric.Fabric) {
	s.unfold(shownLast)
	owners := make(map[wire.LID]topo.NodeIndex)
	for n := range f.Topology().Nodes() {
		for end := range n.EndPorts() {
			owners[f.Port(end).LID()] = end.Node
		}
	}
	delete(owners, 0)
	for i := range s.rows {
		m := &s.rows[i].message
		if m.kind != fabric.Tx || m.arrived {
			continue
		}
		if owner, ok := owners[m.dlid]; ok {
			m.to = owner
		} else if far, cabled := f.Topology().Node(m.from).Peer(m.port); cabled && m.to == m.from {
			m.to = far.Node
		}
	}
}
