package page

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// How much is kept of RMPP transfers.
const (
	mostFollowed   = 256
	mostOnACurve   = 1200
	mostTroubles   = 300
	marksInCloseUp = 220
)

// transferKey tells one direction of a transaction. Different requesters use the same TIDs.
type transferKey struct {
	from, to   wire.LID
	tid        wire.TID
	isResponse bool
}

// transfers follows the RMPP transfers that have the most to show.
type transfers struct {
	followed map[transferKey]*transfer
	count    int
}

type markKind uint8

const (
	segmentSent markKind = iota
	windowOpened
	segmentLost
	ackLost
	timedOut
)

// mark is a point on the plot of a transfer.
type mark struct {
	at      sim.Time
	segment uint32
	kind    markKind
	window  uint32 // The last segment that the sender had been allowed by then.
}

type transfer struct {
	key          transferKey
	sender       topo.NodeIndex
	number       int // In the order of their starts.
	sent, window curve
	highest      uint32
	troubles     []mark
	// closeUp has every mark around the first trouble, or else those at the end.
	closeUp    []mark
	afterFirst int
}

func (ts *transfers) see(e *fabric.Event) {
	key := transferKey{e.SLID, e.DLID, e.MAD.TID(), e.MAD.Method()&wire.ResponseBit != 0}
	if e.Kind == fabric.Timeout {
		for _, t := range ts.followed {
			if key.from = t.key.from; t.key == key && t.sender == e.Node { // A timer does not know its port's LID.
				t.add(mark{at: e.At, segment: t.sent.latest.segment, kind: timedOut})
			}
		}
		return
	}
	if !e.MAD.IsRMPP() {
		return
	}
	acknowledged := transferKey{key.to, key.from, key.tid, !key.isResponse}
	switch h := e.MAD.RMPP(); {
	case h.Type == wire.RMPPData && e.Kind == fabric.Tx:
		if ts.followed[key] == nil && h.Segment == 1 {
			ts.follow(key, e.Node)
		}
		ts.followed[key].add(mark{at: e.At, segment: h.Segment, kind: segmentSent})
	case h.Type == wire.RMPPData && e.Kind == fabric.Drop:
		ts.followed[key].add(mark{at: e.At, segment: h.Segment, kind: segmentLost})
	case h.Type == wire.RMPPAck && e.Kind == fabric.Rx:
		ts.followed[acknowledged].add(mark{at: e.At, segment: h.LengthOrWindow, kind: windowOpened})
	case h.Type == wire.RMPPAck && e.Kind == fabric.Drop:
		ts.followed[acknowledged].add(mark{at: e.At, segment: h.Segment, kind: ackLost})
	}
}

func (ts *transfers) follow(key transferKey, sender topo.NodeIndex) {
	if ts.followed == nil {
		ts.followed = make(map[transferKey]*transfer)
	}
	if len(ts.followed) == mostFollowed {
		for _, t := range ts.ranked()[mostFollowed/2:] {
			delete(ts.followed, t.key)
		}
	}
	ts.count++
	ts.followed[key] = &transfer{key: key, sender: sender, number: ts.count}
}

// ranked returns the transfers that met trouble first, and then the longest.
func (ts *transfers) ranked() []*transfer {
	return slices.SortedFunc(maps.Values(ts.followed), func(a, b *transfer) int {
		return cmp.Or(cmp.Compare(min(len(b.troubles), 1), min(len(a.troubles), 1)), cmp.Compare(b.highest, a.highest), cmp.Compare(a.number, b.number))
	})
}

// add does nothing for a transfer that is not followed, which is nil.
func (t *transfer) add(m mark) {
	if t == nil {
		return
	}
	m.window = t.window.latest.segment
	switch m.kind {
	case segmentSent:
		t.sent.add(m)
		t.highest = max(t.highest, m.segment)
	case windowOpened:
		t.window.add(m)
	default:
		if len(t.troubles) < mostTroubles {
			t.troubles = append(t.troubles, m)
		}
	}
	switch {
	case len(t.troubles) == 0 && len(t.closeUp) == 2*marksInCloseUp:
		t.closeUp = append(slices.Delete(t.closeUp, 0, marksInCloseUp), m)
	case len(t.troubles) == 0:
		t.closeUp = append(t.closeUp, m)
	case t.afterFirst < marksInCloseUp/2:
		t.closeUp, t.afterFirst = append(t.closeUp, m), t.afterFirst+1
	}
}

// curve keeps the shape of a line of any length in a bounded number of points. A point is kept if it is some way
// from the last in either direction, and so is the one before it, which makes corners sharp.
type curve struct {
	marks  []mark
	latest mark
	// Steps up to these do not count.
	segments uint32
	time     sim.Duration
}

func (c *curve) add(m mark) {
	c.keep(m)
	for len(c.marks) > mostOnACurve {
		marks, last := c.marks, c.latest
		c.segments, c.time = 2*c.segments+1, max(2*c.time, last.at.Sub(marks[0].at)/mostOnACurve)
		c.marks = nil
		for _, kept := range append(marks, last) {
			c.keep(kept)
		}
	}
}

func (c *curve) keep(m mark) {
	apart := func(a, b mark) bool {
		return max(a.segment, b.segment)-min(a.segment, b.segment) > c.segments || b.at.Sub(a.at) > c.time
	}
	switch n := len(c.marks); {
	case n > 0 && apart(c.latest, m) && c.marks[n-1] != c.latest:
		c.marks = append(c.marks, c.latest, m)
	case n == 0 || apart(c.marks[n-1], m):
		c.marks = append(c.marks, m)
	}
	c.latest = m
}

func (c *curve) all() []mark {
	if len(c.marks) == 0 {
		return nil
	}
	return append(slices.Clone(c.marks), c.latest)
}
