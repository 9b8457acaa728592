package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// port is the send engine of one port.
type port struct {
	*fabric.Port
	pacing     *pacing // Nil until the port is given settings of congestion control, or a static rate below its own.
	outOfOrder uint64
	lanes      [wire.VL15 + 1]lane
	congestion Congestion
}

// lane serves the QPs that have work for one VL in round-robin order, a packet each. Each lane has a send buffer of its
// own, so one that runs out of credit does not hold up the others.
type lane struct {
	first, last *QP
	held        int // Bytes of the send buffer in use.
}

// heldSize returns the buffer space of a packet with a payload of the given size.
func heldSize(payload int) int {
	const headers = 64
	return payload + headers
}

// A packet's tag holds its sender's QP number, its lane, and what is to happen when it leaves the port.
const (
	laneShift   = 24
	completeTag = 1 << 28 // It ends a UD or UC request, which then completes.
	asksTag     = 1 << 29 // It asks for an ACK or a response, so RC's timer starts.
	pacedTag    = 1 << 30 // It counts towards its QP's share of the send buffer.
)

func (d *Device) port(number wire.PortNum) *port {
	p := d.ports.at(uint32(number - 1))
	if p == nil {
		if p = &d.first; number != 1 {
			p = new(port)
		}
		p.Port = d.node.Port(number)
		p.SetGap(d.gap)
		d.ports.set(uint32(number-1), p)
	}
	return p
}

// wake puts a QP in its lane's round if it has something to send, and sends what the lane has room for.
func (q *QP) wake() {
	if vl, joined := q.joinRound(); joined {
		q.port.serve(vl, q.device.sendBuffer())
	}
}

func (q *QP) joinRound() (vl wire.VL, joined bool) {
	if q.inRound || !q.hasResponse() && !q.hasRequest() {
		return 0, false
	}
	vl = q.lane()
	l := &q.port.lanes[vl]
	if l.first == nil {
		l.first = q
	} else {
		l.last.next = q
	}
	l.last, q.inRound = q, true
	return vl, true
}

// lane returns the VL of the QP's next packet.
func (q *QP) lane() wire.VL {
	if q.transport == wire.UD {
		return q.requestAt(q.cursor).lane
	}
	return q.port.VL(q.path.SL)
}

func (p *port) serve(vl wire.VL, room int) {
	l := &p.lanes[vl]
	for l.first != nil && l.held < room {
		q := l.first
		l.first, q.next, q.inRound = q.next, nil, false
		if p.pacing != nil && q.mustWait() {
			continue
		}
		q.takeTurn()
		if next, joined := q.joinRound(); joined && (next != vl || q.port != p) {
			q.port.serve(next, room)
		}
	}
}

// takeTurn sends one packet. Responses and requests alternate, so that neither starves.
func (q *QP) takeTurn() {
	switch request := q.hasRequest(); {
	case q.hasResponse() && (!request || !q.respondedLast):
		q.respondedLast = true
		q.sendResponse()
	case request:
		q.respondedLast = false
		q.sendRequest()
	}
}

// newPacket returns a packet with the route and transport headers of the QP's connection.
func (q *QP) newPacket(operation wire.Operation, psn wire.PSN) *fabric.Packet {
	p := q.device.node.NewPacket()
	p.LRH, p.GRH = q.path.LRH(q.port.SourceLID(q.path.PathBits)), q.path.GRH
	p.BTH = wire.BTH{Opcode: q.transport.Opcode(operation), PKey: q.pkey(), DestQP: q.path.QP, PSN: psn}
	if q.reorder != nil {
		p.BTH.Flags = wire.Reorderable
	}
	return p
}

// pkey returns what the port's table holds at the QP's index. Unlike the driver's cache, that is never stale.
func (q *QP) pkey() wire.PKey { return q.port.PKey(q.path.PKeyIndex) }

// transmit hands a packet to the port. All of it is in the device at the given time.
func (q *QP) transmit(p *fabric.Packet, vl wire.VL, whole sim.Time) {
	d := q.device
	if q.port.pacing != nil {
		q.pace(p)
	}
	p.DETH.SourceQP = q.wireNumber()
	p.SetTag(p.Tag() | uint32(vl)<<laneShift | uint32(q.number))
	q.port.lanes[vl].held += heldSize(p.Len())
	q.port.Send(p, whole.Add(d.pipelines.Value().sendLatency+d.stagingTime(p.Len())))
}

// wireNumber returns the number by which other nodes know the QP.
func (q *QP) wireNumber() wire.QPN {
	if q.isManagement() {
		return q.number & 1
	}
	return q.number
}

// Leave is the hook for a packet that starts to leave a port, or that the port has discarded.
func (d *Device) Leave(from *fabric.Port, p *fabric.Packet, tailAt sim.Time) {
	port, vl := &d.first, wire.VL(p.Tag()>>laneShift)&wire.VL15
	if port.Port != from {
		port = d.port(from.Number())
	}
	port.lanes[vl].held -= heldSize(p.Len())
	if p.Tag()&(completeTag|asksTag) != 0 {
		switch q := d.qp(wire.QPN(p.Tag() & mask24)); {
		case q == nil:
		case p.Tag()&completeTag != 0:
			q.handleLeft()
		case q.state == ReadyToSend && q.requester != nil:
			q.awaitAnswer(p, tailAt)
		}
	}
	if p.Tag()&pacedTag != 0 {
		d.pacedLeft(p)
	}
	if p.LRH.DLID.IsMulticast() {
		d.loopBack(from, p)
	}
	port.serve(vl, d.sendBuffer())
}
