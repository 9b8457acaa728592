package hca

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// State is the state of a QP.
type State uint8

// The states.
const (
	Reset          = State(device.Reset)
	Init           = State(device.Init) // Receives can be posted.
	ReadyToReceive = State(device.ReadyToReceive)
	ReadyToSend    = State(device.ReadyToSend)
	SendError      = State(device.SendError) // A send of UD or UC has failed: sends are flushed, and receiving goes on.
	Error          = State(device.Error)     // Every request is flushed.
)

func (s State) String() string {
	if names := [...]string{"RESET", "INIT", "RTR", "RTS", "SQE", "ERR"}; int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("state %d", uint8(s))
}

// Attributes holds what [QP.Modify] sets. Each change of state reads the fields of its group that the transport has.
type Attributes struct {
	// To Init. A QP that is ready to send can change the last two by going to that state again.
	Port      wire.PortNum
	PKeyIndex uint16
	QKey      wire.QKey // UD
	Access    Access    // What the peer may do.

	// To ReadyToReceive: UC and RC.
	Route    Route
	MTU      wire.MTU
	DestQP   wire.QPN
	RecvPSN  wire.PSN
	RNRTimer uint8 // RC: the code, 0 to 31, of how long the peer waits when no receive is posted. 12 is 0.64 ms.

	// To ReadyToSend. All but the first are RC's.
	SendPSN    wire.PSN
	Timeout    uint8 // An ACK may take 4.096 us times 2 to this power, up to 31. With 0 it may take for ever.
	Retries    uint8 // 0 to 7.
	RNRRetries uint8 // 0 to 7, which is for ever.
	Reads      uint8 // Outstanding reads and atomics; 0 stands for [MaxReads].
}

// AckTimeout returns the time of a code for [Attributes.Timeout] that is not 0.
func AckTimeout(code uint8) sim.Duration { return device.AckTimeout(code) }

// State returns the QP's present state.
func (q *QP) State() State { return State(q.device.State()) }

// Connect takes a QP from the reset state through to ready to send.
func (q *QP) Connect(a Attributes) error {
	for state := Init; state <= ReadyToSend; state++ {
		if err := q.Modify(state, a); err != nil {
			return err
		}
	}
	return nil
}

// Modify takes the QP to a state. If it fails, nothing has changed.
func (q *QP) Modify(to State, a Attributes) error {
	err := q.check()
	switch from := q.State(); {
	case err != nil:
	case to == Reset:
		q.reset()
	case to == Error && from != Reset:
	case to == Init && from <= Init:
		err = q.bind(&a)
	case to == ReadyToReceive && from == Init:
		err = q.setPeer(&a)
	case to == ReadyToSend && from == ReadyToReceive:
		err = q.setRetries(&a)
	case to == ReadyToSend && (from == ReadyToSend || from == SendError):
		path := q.device.Path()
		path.QKey, path.Access = a.QKey, device.Access(a.Access)
		q.device.SetPath(path)
	default:
		err = refusal(ErrInvalid, "a QP cannot go from %v to %v", from, to)
	}
	if err == nil {
		q.device.SetState(device.State(to))
	}
	return err
}

// reset empties the queues, and takes the QP's entries out of its CQs. A program's provider does both itself.
func (q *QP) reset() {
	q.sendCQ.settle()
	q.recvCQ.settle()
	if q.foreign {
		return
	}
	q.sendCQ.remove(q)
	q.recvCQ.remove(q)
	q.clearQueues()
}

func (h *HCA) checkPKeyIndex(port wire.PortNum, index uint16) error {
	if err := h.checkPort(port); err != nil {
		return err
	}
	if slots := sma.PKeyCapacity(h.node.Spec(), port); int(index) >= slots {
		return refusal(ErrInvalid, "the P_Key table has indices 0 to %d, not %d", slots-1, index)
	}
	return nil
}

func (q *QP) bind(a *Attributes) error {
	if err := q.context.hca.checkPKeyIndex(a.Port, a.PKeyIndex); err != nil {
		return err
	}
	q.device.SetPath(device.Path{
		Address: mad.Address{Port: a.Port, PKeyIndex: a.PKeyIndex}, QKey: a.QKey, Access: device.Access(a.Access), MTU: wire.MTU4096,
	})
	return nil
}

const (
	maxTimerCode = 31
	maxRetries   = 7
)

func (q *QP) setPeer(a *Attributes) error {
	switch err := a.Route.check(); {
	case q.transport == wire.UD:
		return nil
	case err != nil:
		return err
	case !a.MTU.Valid():
		return refusal(ErrInvalid, "a connection needs an MTU from wire.MTU256 to wire.MTU4096")
	case a.DestQP <= wire.QP1 || a.DestQP >= 1<<24:
		return refusal(ErrInvalid, "%d is not the number of a QP that can be connected to", a.DestQP)
	case a.RNRTimer > maxTimerCode:
		return refusal(ErrInvalid, "the RNR timer's code is at most %d", maxTimerCode)
	}
	path := q.device.Path()
	path.Address = a.Route.from(path.Port, path.PKeyIndex)
	path.MTU, path.QP, path.RNRTimer, path.StaticRate = a.MTU, a.DestQP, a.RNRTimer, a.Route.StaticRate
	q.device.SetPath(path)
	q.device.Expect(a.RecvPSN)
	return nil
}

func (q *QP) setRetries(a *Attributes) error {
	if a.Timeout > maxTimerCode || max(a.Retries, a.RNRRetries) > maxRetries || a.Reads > MaxReads {
		return refusal(ErrInvalid, "the time-out's code is at most %d, retries at most %d, and outstanding reads at most %d",
			maxTimerCode, maxRetries, MaxReads)
	}
	path := q.device.Path()
	path.Timeout, path.Retries, path.RNRRetries, path.MaxReads = a.Timeout, a.Retries, a.RNRRetries, cmp.Or(a.Reads, MaxReads)
	q.device.SetPath(path)
	q.device.StartAt(a.SendPSN)
	return nil
}
