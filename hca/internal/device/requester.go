package device

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/sim"
)

// MaxMessage is the size of the largest message, in bytes.
const MaxMessage = 1 << 30

// sequence is a packet sequence number that does not wrap.
type sequence uint64

func (s sequence) psn() wire.PSN { return wire.PSN(s & mask24) }

// request is what the device keeps of a WQE until it completes. The rest is read again for each packet that needs it:
// the list of a payload that has bytes, a datagram's address and an atomic's operands.
type request struct {
	posted  sim.Time // When the WQE entered the ring.
	ready   sim.Time // When the WQE is in the device.
	first   sequence
	packets uint32
	length  uint32

	remote    uint64
	key       wire.RKey
	immediate uint32

	opcode                      mlx4.Opcode
	syndrome                    mlx4.Syndrome // If not 0, the request fails when its turn comes.
	lane                        wire.VL       // Of a datagram.
	signaled, solicited, fenced bool
	fetched, backed             bool    // As in listSummary.
	_                           [8]byte // Makes it a cache line.
}

func (r *request) end() sequence { return r.first + sequence(r.packets) }

// requester is the sending half of a QP. A packet that is sent needs its first cache line, and a response the first three.
type requester struct {
	requests fifo.Queue[request] // From completed on.
	progressOfSends
	sendCQ      *CQ
	retransmits uint64
	timer       sim.Timer

	sendLandings fifo.Queue[sim.Time] // When each WQE that is not yet admitted is in the ring.
	sendRing     mlx4.Ring
	owner        *QP
	// A BlueFlame write that arrives by staleUntil may have been made before the last reset.
	staleUntil sim.Time
	// abandoned counts the flushed UD or UC requests whose last packets are still in the port. When those packets leave,
	// they must not complete a later request.
	abandoned uint32
	uar       mlx4.UAR
	_         [48]byte // Makes it whole cache lines.
}

// progressOfSends is the part of a requester that a reset clears.
type progressOfSends struct {
	// The requests before completed have completed, and cursor is the one that sends next.
	completed, cursor   mlx4.Index
	reads               uint8 // Reads and atomics before the cursor.
	retries, rnrRetries uint8 // What is left of them.
	backingOff          bool  // The timer runs for an RNR NAK.
	recovering          bool  // The QP has gone back, and nothing has been acknowledged since.
	anyFailed           bool  // Some request has had a syndrome. While none has, advance need not load the oldest to check it.
	// acked <= sending <= sent <= assigned. Each is the number after the packets that it counts; sending falls behind
	// sent when RC goes back.
	sending, sent, acked, assigned sequence
	// asked is the number after the last packet that has left the port asking for an answer, and askedAt is when it left.
	// The timer runs while acked is below it.
	asked   sequence
	askedAt sim.Time
}

// MapSendRing gives a QP that has none a send ring, whose first WQE has the index 0. If idle is not nil, it is a QP
// that [QP.CanUnmapSendRing], and it loses its ring.
func (q *QP) MapSendRing(queues Queues, idle *QP) {
	var r *requester
	if idle != nil {
		r, idle.requester, idle.firstPSN = idle.requester, nil, idle.assigned.psn()
		r.progressOfSends = progressOfSends{}
	} else {
		r = new(requester)
		q.device.clock.InitTimer(&r.timer, func() { r.owner.expire() })
	}
	q.requester, r.owner, r.sendRing, r.sendCQ, r.uar = r, q, queues.Send, queues.SendCQ, queues.UAR
	q.StartAt(q.firstPSN)
}

// CanUnmapSendRing reports whether the QP would behave the same with a new, empty send ring. No write to a register
// may be under way for it, which is for the driver to check.
func (q *QP) CanUnmapSendRing() bool {
	return q.state == ReadyToSend && q.requests.Len() == 0 && q.sendLandings.Len() == 0 && !q.timer.Running() &&
		q.retransmits == 0 && q.abandoned == 0 && q.staleUntil < q.device.clock.Now() &&
		(q.reorder == nil || len(q.reorder.responses.packets) == 0)
}

func (q *QP) resetSends() {
	if q.requester != nil {
		q.stopSending()
		q.requests.Truncate(0)
		q.sendLandings.Truncate(0)
		q.progressOfSends, q.staleUntil = progressOfSends{}, q.device.lastStore()
	}
}

func (q *QP) admitted() mlx4.Index { return q.completed + mlx4.Index(q.requests.Len()) }

func (q *QP) requestAt(i mlx4.Index) *request { return q.requests.At(int(i - q.completed)) }

// isFull reports whether the device holds as many requests as the ring has slots. Only a broken driver posts more.
func (q *QP) isFull() bool { return q.requests.Len() >= int(q.sendRing.Slots) }

// admit checks the next WQE, which is in the device at the time ready, and gives it its sequence numbers.
// One that is wrong gets a syndrome, with which it completes when the requests before it have.
func (q *QP) admit(wqe mlx4.WQE, ready sim.Time) {
	posted := q.device.clock.Now()
	if q.sendLandings.Len() > 0 {
		posted = *q.sendLandings.Pop()
	}
	control := wqe.Control()
	need := Access(0)
	if control.Opcode.Fetches() {
		need = LocalWrite
	}
	payload := q.checkList(q.payload(wqe, control.Opcode), need)
	r := q.requests.Push()
	*r = request{
		posted: posted, ready: ready, first: q.assigned, length: uint32(payload.length), opcode: control.Opcode,
		signaled: control.Flags&mlx4.Signaled != 0, solicited: control.Flags&mlx4.Solicited != 0, fenced: control.Fence,
		fetched: payload.fetched, backed: payload.backed, immediate: control.Immediate,
	}
	if !r.opcode.IsSend() {
		if r.remote, r.key = wqe.Remote(); q.device.adaptive != nil {
			q.considerReordering(r)
		}
	}
	mtu := uint32(q.path.MTU.Bytes())
	switch {
	case !r.opcode.RunsOn(q.transport), wqe.Size() < r.opcode.HeaderSize(q.transport), wqe.Size() > int(q.sendRing.Stride):
		r.syndrome = mlx4.LocalQPOperation
	case payload.syndrome != 0:
		r.syndrome = payload.syndrome
	case payload.length > MaxMessage, q.transport == wire.UD && r.length > mtu, r.opcode.IsAtomic() && r.length != atomicSize:
		r.syndrome = mlx4.LocalLength
	case q.transport == wire.UD:
		r.packets = 1
		r.lane, r.syndrome = q.routeDatagram(wqe)
	default:
		r.packets = packetsFor(r.length, q.path.MTU)
	}
	q.assigned, q.anyFailed = r.end(), q.anyFailed || r.syndrome != 0
}

func packetsFor(length uint32, mtu wire.MTU) uint32 {
	return max(1, (length+uint32(mtu.Bytes())-1)/uint32(mtu.Bytes()))
}

func (q *QP) payload(wqe mlx4.WQE, opcode mlx4.Opcode) mlx4.Segments {
	if q.isManagement() {
		_, payload := wqe.MLXHeaders()
		return payload
	}
	return wqe.Payload(opcode.HeaderSize(q.transport))
}

// advance goes on with the send queue after it has grown or shrunk.
func (q *QP) advance() {
	switch {
	case q.state >= SendError:
		q.flushSends()
	case q.anyFailed && q.requests.Len() > 0 && q.requests.At(0).syndrome != 0:
		q.failRequest(q.requests.At(0).syndrome)
	default:
		q.wake()
	}
}

// hasRequest reports whether a request packet may be sent.
func (q *QP) hasRequest() bool {
	if q.state != ReadyToSend || q.requester == nil || q.cursor == q.admitted() || q.backingOff {
		return false
	}
	switch r := q.requestAt(q.cursor); {
	case r.syndrome != 0, r.fenced && q.reads > 0:
		return false
	case r.opcode.Fetches():
		return q.reads < q.path.MaxReads && r.end()-q.acked <= halfSequence
	}
	return true
}

// complete ends the oldest request.
func (q *QP) complete(syndrome mlx4.Syndrome) {
	r := q.requests.Pop()
	if q.cursor == q.completed {
		q.cursor++
	} else if r.opcode.Fetches() {
		q.reads--
	}
	if r.signaled || syndrome != 0 {
		var entry mlx4.CQE
		entry.SendSide, entry.WQE, entry.Opcode, entry.Bytes, entry.Syndrome = true, uint16(q.completed), r.opcode, r.length, syndrome
		q.report(q.sendCQ, &entry, false)
	}
	q.completed++
}

// handleLeft completes a UD or UC request whose last packet has left the port.
func (q *QP) handleLeft() {
	if q.abandoned > 0 {
		q.abandoned--
		return
	}
	q.complete(0)
	q.advance()
}

// failRequest ends the oldest request with an error, and flushes the others.
func (q *QP) failRequest(syndrome mlx4.Syndrome) {
	q.complete(syndrome)
	if q.transport == wire.RC {
		q.abort()
		return
	}
	q.state = SendError
	q.flushSends()
}

func (q *QP) flushSends() {
	if q.requester == nil {
		return
	}
	q.stopSending()
	for q.requests.Len() > 0 {
		q.complete(mlx4.Flushed)
	}
	q.sending, q.sent = q.assigned, q.assigned
}

func (q *QP) stopSending() {
	if q.transport != wire.RC {
		q.abandoned += uint32(q.cursor - q.completed)
	}
	q.timer.Stop()
	q.cursor, q.reads = q.completed, 0
}
