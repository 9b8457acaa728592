package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// Arrive is the hook for a packet whose tail has reached a port.
func (d *Device) Arrive(at *fabric.Port, p *fabric.Packet) {
	if p.LRH.DLID.IsMulticast() {
		d.arriveMulticast(at, p)
		return
	}
	q := d.destination(at, p)
	if q == nil {
		at.Drop(p, fabric.NoRoute)
		return
	}
	pkeyIndex, admitted := q.checkPKey(p.BTH.PKey)
	if p.BTH.Flags&(wire.ForwardCongestion|wire.BackwardCongestion) != 0 && admitted {
		q.takeNotification(p)
	}
	switch {
	case !admitted:
		d.driver.Violation(at.Number(), &p.Headers, fabric.BadPKey)
		at.Drop(p, fabric.BadPKey)
	case p.BTH.Opcode == wire.CNP:
		at.Consume(p, d.clock.Now())
	case q.transport == wire.UD:
		q.takeDatagram(p, pkeyIndex)
	case q.reorder != nil, p.BTH.Flags&wire.Reorderable != 0 && q.joinReordering():
		q.takeInAnyOrder(p)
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
	if q := d.qp(number); q != nil && q.receivesFrom(at, p) {
		return q
	}
	return nil
}

// receivesFrom reports whether the QP is in a state to receive, and is of a packet's port and transport. A CNP suits any transport.
func (q *QP) receivesFrom(at *fabric.Port, p *fabric.Packet) bool {
	return q.state >= ReadyToReceive && q.state != Error && q.port.Port == at &&
		(q.transport == p.BTH.Opcode.Transport() || p.BTH.Opcode == wire.CNP)
}

// checkPKey reports whether the QP accepts a key. QP0 accepts any. QP1 accepts any that is in the port's table, and
// only there is the key's index returned.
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
	if q.isManagement() && p.Len() != wire.MADSize || p.GRH != nil && !q.ownsGID(p.GRH.DGID) {
		q.port.Drop(p, fabric.NoRoute)
		return
	}
	if done, posted := q.receiveDatagram(p, pkeyIndex); posted {
		q.port.Consume(p, done)
	} else {
		q.dropUnbuffered(p)
	}
}

// receiveDatagram puts a datagram in the oldest receive buffer, if one is posted, and returns when it has left the port.
// The buffer's first 40 bytes get the GRH, and stay as they are if there is none.
func (q *QP) receiveDatagram(p *fabric.Packet, pkeyIndex uint16) (done sim.Time, posted bool) {
	buffer, posted := q.oldestReceive()
	if !posted {
		return 0, false
	}
	start, end := wire.GRHSize, wire.GRHSize+p.Len()
	if p.GRH != nil {
		start = 0
	}
	done = q.device.write(end - start)
	if backed, syndrome := q.checkReceive(buffer, start, end-start); syndrome == 0 {
		entry := q.receiveEntry(p, mlx4.ReceivedSend, end)
		entry.From.QP, entry.HasGRH = p.DETH.SourceQP, p.GRH != nil
		if q.isManagement() {
			entry.Immediate = uint32(pkeyIndex)
		}
		if backed && entry.HasGRH {
			q.storeGRH(buffer, p)
		}
		if backed {
			q.storeDatagram(buffer, wire.GRHSize, p.Payload())
		}
		q.deliver(p, &entry)
	}
	return done, true
}

// storeDatagram is [QP.scatter], but for a MAD it does not wait, which saves an event and a copy.
// The kernel looks at a MAD only after its CQE.
func (q *QP) storeDatagram(buffer mlx4.Segments, offset int, data []byte) {
	if !q.isManagement() {
		q.scatter(buffer, offset, data)
		return
	}
	q.walk(buffer, offset, len(data), LocalWrite, func(p piece, _ []byte) bool {
		return p.region.Memory.Write(p.address, data[p.at:][:p.size])
	})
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
