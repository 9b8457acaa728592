package mad

import "github.com/ibfab/ibfab/fabric/wire"

// Receive is for the device to hand over a MAD that has arrived on QP0 or QP1. The layer only borrows it.
func (l *Layer) Receive(qp wire.QPN, from Address, m *wire.MAD) {
	l.snoop(Recvs, qp, from, m, nil, Result{})
	switch {
	case !acceptable(qp, m):
	case m.Class() == wire.ClassSubnDirected:
		l.receiveDirected(from, m)
	default:
		l.dispatch(qp, from, m)
	}
}

func acceptable(qp wire.QPN, m *wire.MAD) bool {
	if m.Class() == wire.ClassCM && m.Method() != wire.MethodSend && m.Attribute() != wire.AttrClassPortInfo {
		return false
	}
	return m.BaseVersion() == wire.BaseVersion && m.Class().QP() == qp
}

// dispatch gives a MAD that is for this port to the device, or else to an agent.
func (l *Layer) dispatch(qp wire.QPN, from Address, m *wire.MAD) {
	reply := l.newPacket(from)
	verdict := l.process(from, m, &reply.mad)
	if verdict == Declined {
		if a := l.agentFor(m); a != nil {
			l.free(reply)
			a.handle(from, m)
			return
		}
		verdict = refuse(m, &reply.mad)
	}
	if verdict == Replied {
		l.route(qp, reply)
	} else {
		l.free(reply)
	}
}

func (l *Layer) process(from Address, m, reply *wire.MAD) Verdict {
	verdict := l.device.Process(from, m, reply)
	if verdict == Replied {
		turnBack(reply)
	}
	return verdict
}

// refuse answers a Get or Set that nobody serves, so that its sender need not time out.
func refuse(m, reply *wire.MAD) Verdict {
	if m.Method() != wire.MethodGet && m.Method() != wire.MethodSet {
		return Declined
	}
	*reply = *m
	reply.SetMethod(wire.MethodGetResp)
	reply.SetStatus(wire.StatusUnsupportedAttribute)
	turnBack(reply)
	return Replied
}

func (a *Agent) handle(from Address, m *wire.MAD) {
	switch {
	case !a.StackRMPP() || m.RMPP().Flags&wire.RMPPActive == 0:
		a.accept(Received{From: from, MAD: m})
	case m.Class().HasRMPP():
		a.handleRMPP(from, m)
	}
}

// accept delivers a whole message, unless it is a response that nobody waits for.
func (a *Agent) accept(r Received) {
	if !r.MAD.IsResponse() {
		a.deliver(r)
	} else if request := a.match(r.From, r.MAD); request != nil {
		request.handleResponse(r)
	} else if !a.StackRMPP() && r.MAD.IsRMPP() { // The first segment has ended the request, and the rest must follow.
		a.deliver(r)
	}
}
