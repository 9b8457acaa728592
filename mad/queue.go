package mad

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// packet is a MAD that the layer owns, with where it goes. None is allocated per MAD: a send keeps one for
// all its MADs, and the layer reuses those of its own MADs, such as ACKs.
type packet struct {
	send *Send // Nil for the layer's own.
	next *packet
	to   Address
	mad  wire.MAD
}

// newPacket returns a packet whose MAD is yet to be written.
func (l *Layer) newPacket(to Address) *packet {
	p := l.spare
	if p == nil {
		return &packet{to: to}
	}
	l.spare, p.next, p.to = p.next, nil, to
	return p
}

func (l *Layer) free(p *packet) {
	if p.send == nil {
		p.next, l.spare = l.spare, p
	}
}

type packetList struct {
	head, tail *packet
	len        int
}

func (q *packetList) push(p *packet) {
	if q.len == 0 {
		q.head = p
	} else {
		q.tail.next = p
	}
	q.tail = p
	q.len++
}

func (q *packetList) pop() *packet {
	p := q.head
	q.head, p.next = p.next, nil
	q.len--
	return p
}

// sendQueue is the MADs in flight on one QP.
type sendQueue struct {
	posted   packetList // At the device.
	overflow packetList // Waiting for room there.
	own      int        // How many in overflow are the layer's own, such as replies and ACKs.
}

// maxBacklog is how many of its own MADs a layer lets wait on a QP before it asks the device to stop receiving there.
const maxBacklog = 4096

// Backlogged is for the device. It reports that so many replies wait to be sent on a QP that further MADs should be
// dropped on arrival, and counted. Otherwise a peer that asks faster than the port answers would fill any memory.
func (l *Layer) Backlogged(qp wire.QPN) bool { return l.queues[qp].own >= maxBacklog }

// enqueue transmits p, now or when there is room, and takes it over. It fails if the device refuses it now.
func (l *Layer) enqueue(qp wire.QPN, p *packet) error {
	q := &l.queues[qp]
	if l.crashing {
		return invalid("the host is going down")
	}
	if q.overflow.len > 0 || q.posted.len >= l.config.SendQueue {
		if q.overflow.push(p); p.send == nil {
			q.own++
		}
		return nil
	}
	return l.post(qp, p)
}

func (l *Layer) post(qp wire.QPN, p *packet) error {
	if err := l.device.Post(qp, p.to, &p.mad); err != nil {
		l.free(p)
		return err
	}
	l.queues[qp].posted.push(p)
	return nil
}

// emit transmits a MAD of the layer's own by LID.
func (l *Layer) emit(qp wire.QPN, p *packet) {
	p.to.Port = 0
	l.enqueueOrDrop(qp, p)
}

// enqueueOrDrop transmits a MAD that no client waits for. If the device refuses it, it is lost as on the wire.
func (l *Layer) enqueueOrDrop(qp wire.QPN, p *packet) { _ = l.enqueue(qp, p) }

// Complete is for the device to report on the oldest MAD posted to a QP.
func (l *Layer) Complete(qp wire.QPN, c Completion) {
	q := &l.queues[qp]
	if q.posted.len == 0 {
		sim.Broken("mad: a completion on QP %d, where nothing is posted", qp)
	}
	p := q.posted.pop()
	l.snoop(SendCompletions, qp, p.to, &p.mad, nil, c.result())
	l.free(p)
	if p.send != nil {
		p.send.handleCompletion(c)
	}

	for q.overflow.len > 0 && q.posted.len < l.config.SendQueue {
		next := q.overflow.pop()
		if next.send == nil {
			q.own--
		}
		if l.post(qp, next) != nil && next.send != nil {
			next.send.handleCompletion(Completion{Failed: true})
		}
	}
}

func (c Completion) result() Result {
	if c.Failed {
		return Result{Status: Failed, Vendor: c.Vendor}
	}
	return Result{Status: OK}
}
