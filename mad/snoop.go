package mad

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
)

// SnoopPoints is a set of places at which a snooper sees traffic.
type SnoopPoints uint32

// The points. Those of completion and arrival include SMPs that never leave the node.
const (
	PostedSends         SnoopPoints = 1 << iota // An agent has started a send.
	RMPPSends                                   // A segment is posted, for the first time or again.
	SendCompletions                             // A MAD has completed, be it an agent's or the layer's own.
	RMPPSendCompletions                         // A segmented send has ended.
	Recvs                                       // A MAD has arrived, and is yet to be checked.
	RMPPRecvs                                   // A segmented message is whole.

	sendPoints = PostedSends | RMPPSends | SendCompletions | RMPPSendCompletions
	recvPoints = Recvs | RMPPRecvs
	allPoints  = sendPoints | recvPoints
)

// String joins the names that scenarios know the points by with commas.
func (p SnoopPoints) String() string {
	var names []string
	for point, name := range wire.SnoopPointNames() {
		if p&(1<<point) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// Snooped is what a snooper sees. Nothing in it can change the traffic, and all of it may be kept.
type Snooped struct {
	Point SnoopPoints // Exactly one.
	QP    wire.QPN
	Peer  Address
	// MAD is a copy. Where a whole message is meant it is segment 1, or the last one sent if the send has ended.
	MAD wire.MAD
	// Message is the whole of a segmented message at [PostedSends], [RMPPSendCompletions] and [RMPPRecvs].
	Message *rmpp.Message
	// Result is set at the two points of completion.
	Result Result
}

// SnoopRegistration describes a snooper.
type SnoopRegistration struct {
	QP      wire.QPN
	Points  SnoopPoints
	Send    func(Snooped) // Needed for the four points of sending.
	Receive func(Snooped) // Needed for [Recvs] and [RMPPRecvs].
}

// Snooper watches the traffic of one QP.
type Snooper struct {
	table        *snoopTable
	registration SnoopRegistration
	since        uint64 // The table's count of sightings when it registered.
}

// snoopTable is a QP's snoopers. Slots never move, so callbacks can fill and free them while they are walked.
type snoopTable struct {
	slots     []*Snooper
	points    SnoopPoints // All that any snooper has asked for.
	sightings uint64
}

// Snoop adds a snooper, which sees what happens from now on. It takes the first free slot, and snoopers are called in
// the order of their slots. The error wraps [ErrInvalid].
func (l *Layer) Snoop(r SnoopRegistration) (*Snooper, error) {
	switch {
	case r.QP > wire.QP1:
		return nil, invalid("QP %d is not a management QP", r.QP)
	case r.Points&^allPoints != 0:
		return nil, invalid("unknown snoop points %#x", uint32(r.Points&^allPoints))
	case r.Points&sendPoints != 0 && r.Send == nil:
		return nil, invalid("snooping %v needs a Send handler", r.Points&sendPoints)
	case r.Points&recvPoints != 0 && r.Receive == nil:
		return nil, invalid("snooping %v needs a Receive handler", r.Points&recvPoints)
	}
	t := &l.snoopers[r.QP]
	s := &Snooper{table: t, registration: r, since: t.sightings}
	t.points |= r.Points
	if free := slices.Index(t.slots, nil); free >= 0 {
		t.slots[free] = s
	} else {
		t.slots = append(t.slots, s)
	}
	return s, nil
}

// Unregister removes the snooper, which is not called again. A second call does nothing.
func (s *Snooper) Unregister() {
	if slot := slices.Index(s.table.slots, s); slot >= 0 {
		s.table.slots[slot] = nil
	}
}

func (l *Layer) snoop(point SnoopPoints, qp wire.QPN, peer Address, m *wire.MAD, whole *rmpp.Message, r Result) {
	t := &l.snoopers[qp]
	if t.points&point == 0 {
		return
	}
	t.sightings++
	sighting := t.sightings
	for slot := range len(t.slots) {
		s := t.slots[slot]
		if s == nil || s.since >= sighting || s.registration.Points&point == 0 {
			continue
		}
		see := s.registration.Receive
		if point&sendPoints != 0 {
			see = s.registration.Send
		}
		see(Snooped{Point: point, QP: qp, Peer: peer, MAD: *m, Message: whole, Result: r})
	}
}
