package device

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

const mask24 = 1<<24 - 1

// State is the state of a QP.
type State uint8

// The states.
const (
	Reset State = iota
	Init
	ReadyToReceive
	ReadyToSend
	SendError // UD and UC only: sends are flushed, and receiving goes on.
	Error
)

// Queues is the part of a QP's context that is fixed when it is created. A ring without slots is one that the driver will map
// when it first needs it, which keeps a QP small that only sends, only receives, or is idle.
type Queues struct {
	Transport      wire.Transport
	PD             uint32
	UAR            mlx4.UAR
	Send, Recv     mlx4.Ring
	SendCQ, RecvCQ *CQ
	// SRQ, if not nil, takes the place of the receive ring.
	SRQ *SRQ
	// BlockLoopback keeps the QP's own multicast datagrams from coming back to it.
	BlockLoopback bool
}

// Path is the part of a QP's context that changes of state set.
type Path struct {
	// Address has the QP's own port and P_Key index. For UC and RC, the rest of it leads to the peer.
	mad.Address
	QKey       wire.QKey
	MTU        wire.MTU
	Access     Access
	StaticRate attr.PathRate

	// These are RC's, in the specification's codes.
	Timeout, Retries, RNRRetries, RNRTimer, MaxReads uint8
	// MaxResponses is how many reads and atomics the peer may have outstanding. With 0 they are not counted.
	MaxResponses uint8
}

// QP is the device's side of a queue pair.
type QP struct {
	next       *QP // In its lane's round.
	device     *Device
	port       *port
	*requester // Nil while no send ring is mapped.
	number     wire.QPN
	pd         uint32
	firstPSN   wire.PSN // Where the sends of the next ring that is mapped begin.
	transport  wire.Transport
	state      State
	inRound    bool
	// respondedLast is set if the QP's last turn in the round went to a response.
	respondedLast bool
	path          Path
	flow          *flow // Nil until congestion control first touches the QP.

	responder
	*receiveQueue // Nil until a receive ring or an SRQ is mapped.
	recent        recentMemory
	// Delivered, if not nil, is told of each send or write that the QP has taken in whole: its source, when it was
	// posted, and when it will have landed. It is for measuring, and must not call the device.
	Delivered func(from wire.LID, posted, landed sim.Time)
}

// FirstQP leaves two numbers to the QP0 and QP1 of every port.
const FirstQP wire.QPN = 0x200

func managementNumber(port wire.PortNum, qp wire.QPN) wire.QPN { return 2*wire.QPN(port-1) + qp }

func (q *QP) isManagement() bool { return q.number < FirstQP }

func (d *Device) newQP(number wire.QPN, queues Queues) *QP {
	q := &QP{device: d, number: number, transport: queues.Transport, pd: queues.PD}
	if queues.Send.Slots > 0 {
		q.MapSendRing(queues, nil)
	}
	if queues.Recv.Slots > 0 || queues.SRQ != nil {
		q.MapReceiveRing(queues)
	}
	return q
}

// CreateQP returns a QP in the reset state, or nil if the numbers have run out.
func (d *Device) CreateQP(queues Queues) *QP {
	number := FirstQP + wire.QPN(d.qps.len())
	if number >= mask24 {
		return nil
	}
	d.qps.set(d.qps.len(), d.newQP(number, queues))
	return d.qp(number)
}

// CreateManagementQP returns a port's QP0 or QP1, ready to send.
func (d *Device) CreateManagementQP(port wire.PortNum, qp wire.QPN, queues Queues) *QP {
	q := d.newQP(managementNumber(port, qp), queues)
	q.SetPath(Path{Address: mad.Address{Port: port}, QKey: wire.QP1QKey, MTU: wire.MTU256})
	q.state = ReadyToSend
	if old := d.qp(q.number); old != nil {
		q.abandoned = old.abandoned
	}
	d.management.set(uint32(q.number), q)
	return q
}

// DestroyQP drops a QP and its work.
func (d *Device) DestroyQP(q *QP) {
	q.SetState(Reset)
	if !q.isManagement() { // The number of QP0 or QP1 is used again, and the next owner must know of abandoned packets.
		d.qps.set(uint32(q.number-FirstQP), nil)
	}
}

func (d *Device) qp(number wire.QPN) *QP {
	if number < FirstQP {
		return d.management.at(uint32(number))
	}
	return d.qps.at(uint32(number - FirstQP))
}

// Number returns the number by which doorbells and CQEs name the QP.
func (q *QP) Number() wire.QPN { return q.number }

// State returns the QP's present state.
func (q *QP) State() State { return q.state }

// Path returns what [QP.SetPath] last set.
func (q *QP) Path() Path { return q.path }

// Retransmits returns how many request packets the QP has sent again.
func (q *QP) Retransmits() uint64 {
	if q.requester == nil {
		return 0
	}
	return q.retransmits
}

// SetPath changes the QP's context.
func (q *QP) SetPath(path Path) {
	q.path, q.port = path, q.device.port(path.Port)
	q.port.expectRate(path.StaticRate)
}

// Expect sets the sequence number of the first packet that the QP is to receive.
func (q *QP) Expect(first wire.PSN) { q.expected = first & mask24 }

// StartAt sets the sequence number of the first packet that the QP is to send.
func (q *QP) StartAt(first wire.PSN) {
	if q.firstPSN = first & mask24; q.requester != nil {
		start := sequence(q.firstPSN)
		q.assigned, q.sending, q.sent, q.acked = start, start, start, start
		q.retries, q.rnrRetries = q.path.Retries, q.path.RNRRetries
	}
}

// SetState changes the QP's state. The driver has checked that the change is allowed.
func (q *QP) SetState(state State) {
	switch state {
	case Error:
		q.abort()
	case Reset:
		q.device.landPayloads(sim.Never)
		q.resetSends()
		q.resetReceives()
		q.dropEarly()
		q.state, q.responder, q.respondedLast, q.firstPSN = Reset, responder{}, false, 0
	default:
		q.state = state
	}
}

// abort enters the error state for a local cause. The answers that the QP still owes its peer are never sent.
func (q *QP) abort() {
	q.dropResponses()
	q.enterError()
}

// enterError flushes both queues. Answers that are queued still go out, so that the peer learns which request failed.
func (q *QP) enterError() {
	before := q.state
	q.state = Error
	q.flushSends()
	if q.receiveQueue == nil || q.srq == nil {
		q.FlushReceives()
	} else if before != Error {
		q.leaveSRQ()
	}
}

func (q *QP) raise(kind EventKind) { q.device.interrupt(Event{kind, uint32(q.number)}) }
