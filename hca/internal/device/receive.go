package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// receiveQueue is where a QP finds its buffers.
type receiveQueue struct {
	recvRing       mlx4.Ring
	recvLandings   landings
	recvCQ         *CQ
	consumed       mlx4.Index
	blocksLoopback bool
	srq            *SRQ // If not nil, it takes the place of the ring.
	shared         sharedReceive
}

// MapReceiveRing gives a QP that has none a receive ring, or an SRQ.
func (q *QP) MapReceiveRing(queues Queues) {
	q.receiveQueue = &receiveQueue{recvRing: queues.Recv, recvCQ: queues.RecvCQ, srq: queues.SRQ, blocksLoopback: queues.BlockLoopback}
}

func (q *QP) resetReceives() {
	if q.receiveQueue != nil {
		q.returnShared()
		q.consumed, q.recvLandings = 0, landings{}
	}
}

// ReceiveLands says when the receive request that the driver has just written is in memory. The device does not use it
// before then. The times of one QP must not fall, and a request of which the device is not told counts as landed.
func (q *QP) ReceiveLands(at sim.Time) { q.recvLandings.add(at, q.device.clock.Now()) }

// landings holds when each of a queue's newest receive requests is in memory, while that is yet to come.
type landings struct {
	times *fifo.Queue[sim.Time] // Nil before the first.
}

func (l *landings) add(at, now sim.Time) {
	if l.inFlight(now); at > now {
		if l.times == nil {
			l.times = new(fifo.Queue[sim.Time])
		}
		l.times.Add(at)
	}
}

// inFlight returns how many of the requests have not landed, and forgets the times of the others.
func (l *landings) inFlight(now sim.Time) int {
	if l.times == nil {
		return 0
	}
	for l.times.Len() > 0 && *l.times.At(0) <= now {
		l.times.Pop()
	}
	return l.times.Len()
}

// oldestReceive returns the list of the oldest receive request, if one is posted by now.
func (q *QP) oldestReceive() (buffer mlx4.Segments, posted bool) {
	if q.receiveQueue == nil {
		return nil, false
	}
	if q.srq != nil {
		return q.sharedBuffer()
	}
	if q.recvRing.Receives(q.consumed) <= q.recvLandings.inFlight(q.device.clock.Now()) {
		return nil, false
	}
	buffer = q.recvRing.ScatterList(q.consumed)
	q.recent.receive = prefetch.At(buffer, 0)
	return buffer, true
}

// checkReceive checks that so many bytes can go at an offset in the oldest receive's buffer, and reports whether that
// has backing there. If they cannot, the receive ends with an error. The QP fails too, unless it is UD or UC and the
// message was merely too long: any peer can send such a one.
func (q *QP) checkReceive(buffer mlx4.Segments, offset, size int) (backed bool, syndrome mlx4.Syndrome) {
	syndrome = mlx4.LocalLength
	if buffer.Length() >= uint64(offset+size) {
		allowed, backed := q.canScatter(buffer, offset, size)
		if allowed {
			return backed, 0
		}
		syndrome = mlx4.LocalProtection
	}
	q.completeReceive(&mlx4.CQE{Syndrome: syndrome}, false)
	if q.transport == wire.RC || syndrome != mlx4.LocalLength {
		q.enterError()
	}
	return false, syndrome
}

func (q *QP) receiveEntry(p *fabric.Packet, opcode mlx4.Opcode, size int) mlx4.CQE {
	entry := mlx4.CQE{
		Opcode: opcode, Bytes: uint32(size),
		From: mad.Address{LID: p.LRH.SLID, SL: p.LRH.SL, PathBits: uint8(p.LRH.DLID & (1<<q.port.LMC() - 1))},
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
func (q *QP) deliver(p *fabric.Packet, entry *mlx4.CQE) {
	if entry != nil {
		q.completeReceive(entry, p.BTH.Flags&wire.Solicited != 0)
	}
	if q.Delivered != nil {
		q.Delivered(p.LRH.SLID, p.Stamp(), q.device.landed)
	}
}

func (q *QP) completeReceive(entry *mlx4.CQE, solicited bool) {
	entry.WQE = uint16(q.consumed)
	q.consumed++
	if q.srq != nil {
		entry.WQE, q.shared = uint16(q.shared.slot), sharedReceive{}
	}
	q.report(q.recvCQ, entry, solicited)
}

// FlushReceives completes the posted receives of a QP that is in the error state.
func (q *QP) FlushReceives() {
	if q.receiveQueue == nil {
		return
	}
	for range min(q.recvRing.Receives(q.consumed), int(q.recvRing.Slots)) {
		q.completeReceive(&mlx4.CQE{Syndrome: mlx4.Flushed}, false)
	}
}
