package device

import (
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// SRQ is the device's side of a shared receive queue.
type SRQ struct {
	device   *Device
	ring     mlx4.Ring
	landings landings
	number   uint32
	next     mlx4.Index // The slot of the oldest request in the list.
	taken    mlx4.Index // How many requests have been taken from the list.
	// returned holds the slots of requests that QPs had taken when they were reset. They are used before the list.
	returned []mlx4.Index
	limit    int
}

// sharedReceive is the request that a QP has taken from its SRQ. The QP keeps it from the first packet of a message to
// the last, while other QPs take later ones.
type sharedReceive struct {
	slot mlx4.Index
	held bool
}

// CreateSRQ takes a ring into use whose list starts at slot 0, and whose stride is at least two [mlx4.Unit]s.
// Its buffers are checked against the protection domain of the QP that takes them.
func (d *Device) CreateSRQ(ring mlx4.Ring) *SRQ {
	d.srqs++
	return &SRQ{device: d, ring: ring, number: d.srqs - 1}
}

// Number returns the number by which events name the SRQ.
func (s *SRQ) Number() uint32 { return s.number }

// ReceiveLands is [QP.ReceiveLands] for a shared request.
func (s *SRQ) ReceiveLands(at sim.Time) { s.landings.add(at, s.device.clock.Now()) }

// SetLimit arms the SRQ: when a QP next takes a request and leaves fewer than so many, the device raises
// [SRQLimitReached] and sets the limit to 0.
func (s *SRQ) SetLimit(requests int) { s.limit = requests }

// Limit returns what [SRQ.SetLimit] set, or 0 once that was reached.
func (s *SRQ) Limit() int { return s.limit }

// take gives a QP the oldest request, if one is posted by now.
func (s *SRQ) take() sharedReceive {
	listed := max(0, s.ring.Receives(s.taken)-s.landings.inFlight(s.device.clock.Now()))
	left, slot := listed+len(s.returned)-1, s.next
	switch {
	case left < 0:
		return sharedReceive{}
	case len(s.returned) > 0:
		slot, s.returned = s.returned[0], s.returned[1:]
	default:
		_, s.next = s.ring.SharedRequest(slot)
		s.taken++
	}
	if left < s.limit {
		s.limit = 0
		s.device.interrupt(Event{SRQLimitReached, s.number})
	}
	return sharedReceive{slot, true}
}

// sharedBuffer is [QP.oldestReceive] for a QP that has an SRQ.
func (q *QP) sharedBuffer() (buffer mlx4.Segments, posted bool) {
	if !q.shared.held {
		if q.shared = q.srq.take(); !q.shared.held {
			return nil, false
		}
	}
	buffer, _ = q.srq.ring.SharedRequest(q.shared.slot)
	return buffer, true
}

// leaveSRQ is called when a QP enters the error state. It flushes only the request that the QP holds,
// and then tells software that no more will complete on this QP.
func (q *QP) leaveSRQ() {
	if q.shared.held {
		q.completeReceive(&mlx4.CQE{Syndrome: mlx4.Flushed}, false)
	}
	q.raise(LastWQEReached)
}

// returnShared gives the request that a QP holds back to its SRQ. A reset makes no completion, so the slot would otherwise be lost.
func (q *QP) returnShared() {
	if q.shared.held {
		q.srq.returned, q.shared = append(q.srq.returned, q.shared.slot), sharedReceive{}
	}
}
