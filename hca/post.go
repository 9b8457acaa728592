package hca

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// SendFlags is a set of options of a [SendRequest].
type SendFlags uint8

// The options.
const (
	// Signaled asks for a completion. Without one a request keeps its slot until a later one's is polled.
	Signaled SendFlags = 1 << iota
	// Inline copies the payload into the WQE, so that the device need not fetch it. The list's keys are not checked.
	Inline
	// Solicited wakes a receiver that has armed its CQ for solicited completions.
	Solicited
	// Fence holds the request back until the reads and atomics before it have completed.
	Fence
)

// SendRequest is work for a send queue.
type SendRequest struct {
	ID        uint64
	Opcode    Opcode
	Flags     SendFlags
	List      []SGE // What is sent; or where a read puts its data, and an atomic the 8 bytes that it found.
	Immediate uint32

	// These are for writes, reads and atomics.
	RemoteAddress uint64
	RKey          wire.RKey
	// Operand is what an atomic adds, or swaps in if it finds Compare. Words in memory are little-endian.
	Operand, Compare uint64

	// These are for datagrams. A Q_Key with its top bit set stands for the QP's own.
	AH       *AH
	RemoteQP wire.QPN
	QKey     wire.QKey
}

// RecvRequest is a buffer for a receive queue. That of a datagram starts with 40 bytes for a GRH.
type RecvRequest struct {
	ID   uint64
	List []SGE
}

// PostError reports the first request of a call that was refused. Those before it are posted, and none after.
type PostError struct {
	Index int
	Err   error
}

func (e *PostError) Error() string { return fmt.Sprintf("request %d: %v", e.Index, e.Err) }

func (e *PostError) Unwrap() error { return e.Err }

// PostSend queues requests, and tells the device once for them all. Its error is a [*PostError].
func (q *QP) PostSend(requests ...SendRequest) (err error) {
	var wqe mlx4.WQE
	for i := range requests {
		if refused := q.checkSend(&requests[i]); refused != nil {
			requests, err = requests[:i], &PostError{i, refused}
			break
		}
		wqe = q.build(&requests[i])
	}
	if len(requests) == 0 {
		return err
	}

	h, thread, method := q.context.hca, &q.context.thread, fabric.Doorbell
	if len(requests) == 1 && q.pushes(&requests[0], wqe.Size()) {
		chunks := wqe.Push(q.Number(), q.sends.head()-1)
		thread.core.Store(q.register().nextBuffer(), chunks, thread.spend(h.adapter.BlueFlameTime*sim.Duration(len(chunks)/mlx4.Chunk)))
		method = fabric.BlueFlame
		q.posts.blueFlame++
	} else {
		thread.ringDoorbell(q.register().uar, q.Number())
		q.posts.doorbell += uint64(len(requests))
	}
	q.sends.rung = thread.core.Arrives()
	if h.node.Observed(fabric.Post) {
		q.emitPosts(requests, method)
	}
	return err
}

func (q *QP) checkSend(r *SendRequest) error {
	switch {
	case q.State() < ReadyToSend:
		return refusal(ErrInvalid, "a QP in the %v state cannot send", q.State())
	case q.sends != nil && q.sends.posted.Len() == q.capacity.Sends:
		return refusal(ErrNoRoom, "the send queue is full with %d requests; poll their completions", q.capacity.Sends)
	case len(r.List) > q.capacity.SendSGEs:
		return refusal(ErrNoRoom, "the list has %d entries, and the QP takes %d", len(r.List), q.capacity.SendSGEs)
	case r.Opcode > FetchAdd || !wqeOpcodes[r.Opcode].RunsOn(q.transport):
		return refusal(ErrInvalid, "%v cannot post a %v", q.transport, r.Opcode)
	case q.transport == wire.UD && (r.AH == nil || r.RemoteQP >= 1<<24):
		return refusal(ErrInvalid, "a datagram needs an address handle and the number of a QP")
	case wqeOpcodes[r.Opcode].IsAtomic() && len(r.List) != 1:
		return refusal(ErrInvalid, "an atomic needs a list of one entry")
	case r.Flags&Inline != 0:
		return q.checkInline(r)
	}
	return checkLengths(r.List)
}

func (q *QP) checkInline(r *SendRequest) error {
	if wqeOpcodes[r.Opcode].Fetches() {
		return refusal(ErrInvalid, "a %v brings data back, and so cannot be inline", r.Opcode)
	}
	if length := totalLength(r.List); length > uint64(q.capacity.Inline) {
		return refusal(ErrNoRoom, "%d bytes are inline, and the QP takes %d", length, q.capacity.Inline)
	}
	for _, entry := range r.List {
		if entry.Length > 0 && q.context.hca.memory.regionOf(entry) == nil {
			return refusal(ErrInvalid, "there is no memory for %d bytes at %#x", entry.Length, entry.Address)
		}
	}
	return nil
}

// build writes a request that has been checked into the next slot.
func (q *QP) build(r *SendRequest) mlx4.WQE {
	if q.sends == nil {
		q.mapSendRing()
	}
	h, index := q.context.hca, q.sends.head()
	q.sends.posted.Add(postedSend{r.ID, r.Opcode})
	control := mlx4.Control{Opcode: wqeOpcodes[r.Opcode], Fence: r.Flags&Fence != 0}
	if r.Flags&Signaled != 0 || q.signalAll {
		control.Flags |= mlx4.Signaled
	}
	if r.Flags&Solicited != 0 {
		control.Flags |= mlx4.Solicited
	}
	if r.Opcode == SendImmediate || r.Opcode == WriteImmediate {
		control.Immediate = r.Immediate
	}

	wqe := q.sends.ring.Build(index)
	if q.transport == wire.UD {
		datagram := mlx4.Datagram{To: r.AH.to, PD: r.AH.pd.number, QKey: r.QKey, GIDIndex: r.AH.gidIndex, StaticRate: r.AH.rate}
		datagram.To.QP = r.RemoteQP
		wqe.Datagram(datagram)
	} else if !control.Opcode.IsSend() {
		wqe.Remote(r.RemoteAddress, r.RKey)
	}
	if control.Opcode.IsAtomic() {
		wqe.Atomic(wire.Atomic{Data: r.Operand, Compare: r.Compare})
	}
	for _, entry := range r.List {
		if r.Flags&Inline == 0 {
			wqe.Data(entry.segment())
		} else if entry.Length > 0 {
			wqe.Inline(h.memory.read(entry))
		}
	}
	q.device.SendLands(q.context.thread.spend(h.adapter.PostTime))
	return q.sends.ring.Publish(index, &wqe, control)
}

func (s SGE) segment() mlx4.Segment {
	return mlx4.Segment{Address: s.Address, Key: uint32(s.Key), Length: s.Length}
}

func (q *QP) postEvent(method fabric.PostMethod) fabric.Event {
	node, path := q.context.hca.node, q.device.Path()
	return fabric.Event{
		Kind: fabric.Post, Method: method, Port: path.Port, QP: q.Number(), SL: path.SL, SLID: node.Port(path.Port).LID(), DLID: path.LID,
	}
}

func (q *QP) emitPosts(requests []SendRequest, method fabric.PostMethod) {
	node, event := q.context.hca.node, q.postEvent(method)
	for i := range requests {
		if q.transport == wire.UD {
			event.SL, event.DLID = requests[i].AH.to.SL, requests[i].AH.to.LID
		}
		node.Emit(event)
	}
}

// PostRecv queues buffers. The device learns of them from the doorbell record. Its error is a [*PostError].
func (q *QP) PostRecv(requests ...RecvRequest) (err error) {
	for i := range requests {
		r := &requests[i]
		if refused := q.checkRecv(r); refused != nil {
			err = &PostError{i, refused}
			break
		}
		if q.receives == nil {
			q.mapReceiveRing()
		}
		queue := q.receives
		queue.ids.Add(r.ID)
		queue.ring.Fill(queue.head, len(r.List), func(n int) mlx4.Segment { return r.List[n].segment() })
		q.device.ReceiveLands(q.context.Now())
		queue.head++
		queue.ring.Publish(queue.head)
	}
	if q.State() == Error && q.srq == nil {
		q.device.FlushReceives()
	}
	return err
}

func (q *QP) checkRecv(r *RecvRequest) error {
	switch {
	case q.srq != nil:
		return refusal(ErrInvalid, "the QP takes its receives from an SRQ; post them there")
	case q.State() == Reset:
		return refusal(ErrInvalid, "a QP in the %v state cannot take receives", Reset)
	case q.receives != nil && q.receives.ids.Len() == q.capacity.Receives:
		return refusal(ErrNoRoom, "the receive queue is full with %d requests", q.capacity.Receives)
	case len(r.List) > q.capacity.RecvSGEs:
		return refusal(ErrNoRoom, "the list has %d entries, and the QP takes %d", len(r.List), q.capacity.RecvSGEs)
	}
	return checkLengths(r.List)
}

// checkLengths refuses an entry whose length would be taken for the mark of an inline segment.
func checkLengths(list []SGE) error {
	for _, entry := range list {
		if entry.Length >= 1<<31 {
			return refusal(ErrInvalid, "an entry of %d bytes is too long", entry.Length)
		}
	}
	return nil
}
