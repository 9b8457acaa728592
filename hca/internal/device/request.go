package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// ackInterval is how many packets of a long message go by between requests for an acknowledgement.
// Without them, the loss of the peer would be noticed only at the message's end.
const ackInterval = 64

// ownQKey in a datagram's Q_Key has the sending QP's own used instead.
const ownQKey = 1 << 31

// sendRequest sends the packet at the cursor.
func (q *QP) sendRequest() {
	r := q.requestAt(q.cursor)
	vl, number := q.lane(), uint32(q.sending-r.first)
	offset := int(number) * q.path.MTU.Bytes()
	size, covers := min(int(r.length)-offset, q.path.MTU.Bytes()), uint32(1)
	if r.opcode.Fetches() {
		size, covers = 0, r.packets-number
	}
	last := number+covers == r.packets

	p := q.newPacket(requestOperation(r.opcode, number == 0, last), q.sending.psn())
	p.SetStamp(r.posted)
	if !r.backed || size == 0 {
		p.SetLen(size)
	} else if !q.gather(p.Fill(size), q.payload(q.wqeAt(q.cursor), r.opcode), offset) {
		// While the request waited, the program took away its memory or changed its WQE.
		q.device.node.Discard(p)
		r.syndrome, q.anyFailed = mlx4.LocalProtection, true
		q.advance()
		return
	}
	if number == 0 || last {
		q.addHeaders(p, r, offset)
	}
	if last && r.solicited {
		p.BTH.Flags |= wire.Solicited
	}
	if q.transport == wire.RC {
		q.prepareReliable(p, last || (number+1)%ackInterval == 0)
	} else if last {
		p.SetTag(completeTag)
	}

	q.sending += sequence(covers)
	q.sent = max(q.sent, q.sending)
	if last {
		q.cursor++
	}
	if r.opcode.Fetches() {
		q.reads++
	}

	d := q.device
	whole := max(d.clock.Now(), r.ready)
	if r.fetched && size > 0 {
		whole = d.bus.Read(d.clock.Now(), whole, size)
		if number == 0 {
			d.reach(PayloadFetched, whole)
		}
	}
	q.transmit(p, vl, whole)
}

// noWQE stands for a slot that is no longer mapped. It has no payload, and leads nowhere.
var noWQE = make(mlx4.WQE, mlx4.Chunk)

// wqeAt reads a WQE again that has been admitted. The program may have changed it since.
func (q *QP) wqeAt(i mlx4.Index) mlx4.WQE {
	if wqe, _ := q.sendRing.WQE(i); wqe != nil {
		q.recent.send = prefetch.At(wqe, 0)
		return wqe
	}
	return noWQE
}

func requestOperation(opcode mlx4.Opcode, first, last bool) wire.Operation {
	switch opcode {
	case mlx4.Read:
		return wire.ReadRequest
	case mlx4.CompareSwap:
		return wire.CompareSwap
	case mlx4.FetchAdd:
		return wire.FetchAdd
	}
	operation := wire.SendMiddle
	switch {
	case first && last:
		operation = wire.SendOnly
	case first:
		operation = wire.SendFirst
	case last:
		operation = wire.SendLast
	}
	if last && (opcode == mlx4.SendImmediate || opcode == mlx4.WriteImmediate) {
		operation++
	}
	if !opcode.IsSend() {
		operation += wire.WriteFirst - wire.SendFirst
	}
	return operation
}

// addHeaders fills in what the first or last packet of a request takes from its WQE.
func (q *QP) addHeaders(p *fabric.Packet, r *request, offset int) {
	switch {
	case q.isManagement():
		headers, _ := q.wqeAt(q.cursor).MLXHeaders()
		p.Decode(headers, len(headers) == wire.GlobalHeaderSize)
		return
	case q.transport == wire.UD:
		wqe := q.wqeAt(q.cursor)
		datagram := wqe.Datagram()
		if datagram.QKey&ownQKey != 0 {
			datagram.QKey = q.path.QKey
		}
		p.LRH = datagram.To.LRH(q.port.SourceLID(datagram.To.PathBits))
		p.GRH, _ = q.globalRoute(wqe)
		p.BTH.DestQP, p.DETH = datagram.To.QP, wire.DETH{QKey: datagram.QKey, SourceQP: q.number}
	case !r.opcode.IsSend():
		// A read that is sent again asks only for what is still missing.
		p.RETH = wire.RETH{Address: r.remote + uint64(offset), Key: r.key, Length: r.length - uint32(offset)}
		if r.opcode.IsAtomic() {
			p.Atomic = q.wqeAt(q.cursor).Atomic()
		}
	}
	p.Immediate = r.immediate
}

// routeDatagram checks a datagram's address, and returns its lane.
func (q *QP) routeDatagram(wqe mlx4.WQE) (wire.VL, mlx4.Syndrome) {
	if q.isManagement() {
		flags := wqe.Control().Flags
		if flags&mlx4.VL15 != 0 {
			return wire.VL15, 0
		}
		return q.port.VL(flags.SL()), 0
	}
	datagram := wqe.Datagram()
	if _, hasSource := q.globalRoute(wqe); !hasSource || datagram.PD != q.pd || datagram.To.Port != q.path.Port {
		return 0, mlx4.LocalQPOperation
	}
	q.port.expectRate(datagram.StaticRate)
	return q.port.VL(datagram.To.SL), 0
}
