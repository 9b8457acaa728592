package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
)

// Arrive is the hook for a packet whose tail has reached a port.
func (d *Device) Arrive(at *fabric.Port, p *fabric.Packet) {
	q := d.destination(at, p)
	if q == nil {
		at.Drop(p, fabric.NoRoute)
		return
	}
	pkeyIndex, admitted := q.checkPKey(p.BTH.PKey)
	switch {
	case !admitted:
		d.driver.Violation(at.Number(), &p.Headers, fabric.BadPKey)
		at.Drop(p, fabric.BadPKey)
	case q.transport == wire.UD:
		q.takeDatagram(p, pkeyIndex)
	case p.BTH.Opcode.IsResponse():
		at.Consume(p, q.takeResponse(p))
	default:
		q.takeRequest(p)
	}
}

// destination returns the QP that a packet is for, or nil if there is none that could take it.
func (d *Device) destination(at *fabric.Port, p *fabric.Packet) *QP {
	number, subnet := p.BTH.DestQP, p.LRH.VL == wire.VL15
	switch {
	case subnet != (number == wire.QP0), !p.BTH.Opcode.Valid():
		return nil
	case number <= wire.QP1:
		number = managementNumber(at.Number(), number)
		if q := d.qp(number); q == nil || q.state == Reset {
			d.driver.OpenManagement(at.Number(), p.BTH.DestQP)
		}
	case number < FirstQP:
		return nil
	}
	q := d.qp(number)
	if q == nil || q.state < ReadyToReceive || q.state == Error || q.port.Port != at || q.transport != p.BTH.Opcode.Transport() {
		return nil
	}
	return q
}

// checkPKey reports whether the QP accepts a key. QP0 takes any, and QP1 any that the port has: it learns the index.
func (q *QP) checkPKey(key wire.PKey) (index uint16, admitted bool) {
	switch q.wireNumber() {
	case wire.QP0:
		return 0, true
	case wire.QP1:
		return attr.MatchPKey(q.port.PKeys(), key)
	}
	return 0, q.pkey().Matches(key)
}

func (q *QP) takeDatagram(p *fabric.Packet, pkeyIndex uint16) {
	d, subnet := q.device, q.wireNumber() == wire.QP0
	if !subnet && p.DETH.QKey != q.path.QKey {
		d.driver.Violation(q.path.Port, &p.Headers, fabric.BadQKey)
		q.port.Drop(p, fabric.BadQKey)
		return
	}
	if q.isManagement() && p.Len() != wire.MADSize {
		q.port.Drop(p, fabric.NoRoute)
		return
	}
	buffer, posted := q.recvRing.Fetch(q.consumed, d.clock.Now())
	if !posted {
		q.dropUnbuffered(p)
		return
	}

	size, done := p.Len(), d.write(p.Len())
	if q.store(buffer, wire.GRHSize, p) == 0 {
		entry := q.receiveEntry(p, mlx4.ReceivedSend, wire.GRHSize+size)
		entry.SourceQP = p.DETH.SourceQP
		if q.isManagement() {
			entry.Immediate = uint32(pkeyIndex)
		}
		q.deliver(p, size, &entry)
	}
	q.port.Consume(p, done)
}

func (q *QP) dropUnbuffered(p *fabric.Packet) {
	reason := fabric.NoBuffer
	switch q.wireNumber() {
	case wire.QP0:
		reason = fabric.VL15Overflow
		q.port.Count(wire.PerfVL15Dropped)
	case wire.QP1:
		q.port.Count(wire.PerfQP1Dropped)
	}
	q.port.Drop(p, reason)
}

// store puts a packet's payload at an offset in the oldest receive buffer. If it cannot, that receive ends with
// an error. The QP fails too, unless it is UD or UC and the message was merely too long: any peer can send such a one.
func (q *QP) store(buffer mlx4.Segments, offset int, p *fabric.Packet) (syndrome mlx4.Syndrome) {
	switch size := p.Len(); {
	case buffer.Length() < uint64(offset+size):
		syndrome = mlx4.LocalLength
	case !q.scatter(buffer, offset, p.Payload()):
		syndrome = mlx4.LocalProtection
	default:
		return 0
	}
	q.completeReceive(&mlx4.CQE{Syndrome: syndrome}, false)
	if q.transport == wire.RC || syndrome != mlx4.LocalLength {
		q.enterError()
	}
	return syndrome
}

func (q *QP) receiveEntry(p *fabric.Packet, opcode mlx4.Opcode, size int) mlx4.CQE {
	entry := mlx4.CQE{
		Opcode: opcode, Bytes: uint32(size), SLID: p.LRH.SLID, SL: p.LRH.SL, PathBits: uint8(p.LRH.DLID & (1<<q.port.LMC() - 1)),
	}
	if partOf(p.BTH.Opcode.Operation()).immediate {
		entry.Immediate = p.Immediate
		if opcode == mlx4.ReceivedSend {
			entry.Opcode = mlx4.ReceivedSendImmediate
		}
	}
	return entry
}

// deliver ends a message, whose last packet is p, with a completion unless entry is nil.
func (q *QP) deliver(p *fabric.Packet, size int, entry *mlx4.CQE) {
	if entry != nil {
		q.completeReceive(entry, p.BTH.Flags&wire.Solicited != 0)
	}
	if q.Delivered != nil {
		q.Delivered(size, p.Stamp(), q.device.landed)
	}
}

func (q *QP) completeReceive(entry *mlx4.CQE, solicited bool) {
	entry.WQE = uint16(q.consumed)
	q.consumed++
	q.report(q.recvCQ, entry, solicited)
}

// FlushReceives completes the posted receives of a QP that is in the error state.
func (q *QP) FlushReceives() {
	for q.recvRing.Holds(q.consumed) {
		q.completeReceive(&mlx4.CQE{Syndrome: mlx4.Flushed}, false)
	}
}
