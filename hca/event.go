package hca

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
)

// EventKind says what an asynchronous event reports. Those of ports go to [HCA.OnPortEvent].
type EventKind uint8

// The kinds of event. After any of a QP but [QPEstablished], that QP is in the error state.
const (
	CQOverrun         = EventKind(device.CQOverrun)         // A completion found no room. The CQ takes no more.
	QPFatal           = EventKind(device.QPFatal)           // The QP had a completion for such a CQ.
	QPInvalidRequest  = EventKind(device.QPInvalidRequest)  // The peer sent a request that breaks the protocol.
	QPAccessViolation = EventKind(device.QPAccessViolation) // The peer named memory that it has no right to.
	QPEstablished     = EventKind(device.Established)       // A first packet came before the QP was ready to send.
	QPLastWQEReached  = EventKind(device.LastWQEReached)    // A QP with an SRQ has failed, and will complete no more receives.
	SRQLimitReached   = EventKind(device.SRQLimitReached)   // See [SRQ.SetLimit].
)

func (k EventKind) String() string {
	return map[EventKind]string{
		CQOverrun: "CQ overrun", QPFatal: "QP fatal error", QPInvalidRequest: "invalid request",
		QPAccessViolation: "access violation", QPEstablished: "communication established",
		QPLastWQEReached: "last WQE reached", SRQLimitReached: "SRQ limit reached",
	}[k]
}

// Event is an asynchronous event. It has the CQ, QP or SRQ that it is about.
type Event struct {
	Kind EventKind
	CQ   *CQ
	QP   *QP
	SRQ  *SRQ
}

// OnEvent sets the handler for the asynchronous events of the context's CQs, QPs and SRQs.
func (c *Context) OnEvent(handle func(Event)) { c.onEvent = handle }

// dispatch hands an event to its context, unless what it is about has been destroyed meanwhile.
func (h *HCA) dispatch(e device.Event) {
	event := Event{Kind: EventKind(e.Kind)}
	var context *Context
	switch e.Kind {
	case device.SRQLimitReached:
		if event.SRQ = h.verbs.srqs[e.Number]; event.SRQ == nil {
			return
		}
		context = event.SRQ.pd.context
	case device.Completion, device.CQOverrun:
		if event.CQ = h.verbs.cqs[e.Number]; event.CQ == nil {
			return
		}
		context = event.CQ.context
	default:
		if event.QP = h.verbs.qp(wire.QPN(e.Number)); event.QP == nil {
			return
		}
		context = event.QP.context
	}
	if e.Kind == device.Completion {
		event.CQ.notified()
	} else if context.onEvent != nil {
		context.onEvent(event)
	}
}

func (v *verbs) qp(number wire.QPN) *QP { return v.qps[number-device.FirstQP] }
