package mad

import "github.com/ibfab/ibfab/fabric/wire"

// A directed route (IBA 14.2.2) names the exit port at each of HopCount nodes. It may start with a head that goes by
// LID from DrSLID to a switch, and end with a tail that goes by LID from a switch to DrDLID. The hop pointer is 0 in
// the head, counts the links of the directed part, and is HopCount+1 in the tail. A response retraces it all.

// way is where a MAD goes from this node.
type way uint8

const (
	nowhere way = iota
	here
	onward
)

// depart readies a MAD that starts at this node, and its address.
func (l *Layer) depart(m *wire.MAD, to *Address) way {
	to.Port = 0
	if m.Class() != wire.ClassSubnDirected {
		return onward
	}
	origin := m.DrSLID()
	if m.Returning() {
		origin = m.DrDLID()
	}
	switch {
	case origin == wire.PermissiveLID:
		return l.advance(m, to)
	case hasArrived(m):
		return here
	}
	return onward // By LID, to the switch where the directed part starts.
}

// hasArrived reports whether m's hop pointer is past the end of its route.
func hasArrived(m *wire.MAD) bool {
	if m.Returning() {
		return m.HopPointer() == 0
	}
	return int(m.HopPointer()) == int(m.HopCount())+1
}

// advance takes this node's step along m's route.
func (l *Layer) advance(m *wire.MAD, to *Address) way {
	hop, hops := m.HopPointer(), m.HopCount()
	switch {
	case hops > wire.MaxHops || hop > hops+1:
		return nowhere
	case hasArrived(m):
		return here
	case m.Returning():
		m.SetHopPointer(hop - 1)
		if hop == 1 {
			return l.leaveByLID(m.DrSLID(), to)
		}
		return l.leaveByPort(wire.PortNum(m.ReturnPath()[hop-1]), hop == hops+1, to)
	}
	m.SetHopPointer(hop + 1)
	if hop == hops {
		return l.leaveByLID(m.DrDLID(), to)
	}
	return l.leaveByPort(wire.PortNum(m.InitialPath()[hop+1]), hop == 0, to)
}

// leaveByPort sends an SMP over the next link of its directed part. A CA can only be the first to do so.
func (l *Layer) leaveByPort(exit wire.PortNum, first bool, to *Address) way {
	switch {
	case l.isSwitch() && exit >= 1 && exit <= l.place.SwitchPorts:
		to.LID = wire.PermissiveLID
	case l.isSwitch() || exit != l.place.Port || !first:
		return nowhere
	}
	to.Port = exit
	return onward
}

// leaveByLID ends the directed part. Only a switch can carry on from there.
func (l *Layer) leaveByLID(end wire.LID, to *Address) way {
	switch {
	case end == wire.PermissiveLID:
		return here
	case !l.isSwitch():
		return nowhere
	}
	to.LID = end
	return onward
}

// Relays reports whether [Layer.Receive] would only send a MAD on along its directed route, as a switch does,
// and returns the header that it would then be posted with.
func (l *Layer) Relays(qp wire.QPN, m *wire.MAD) (wire.MADHeader, bool) {
	if !l.isSwitch() || m.Class() != wire.ClassSubnDirected || !acceptable(qp, m) {
		return wire.MADHeader{}, false
	}
	advanced := *m
	next := l.advance(&advanced, new(Address))
	return advanced.Header(), next == onward
}

func (l *Layer) receiveDirected(from Address, m *wire.MAD) {
	p := l.newPacket(from)
	p.mad, p.to.Port = *m, 0
	if hop := m.HopPointer(); !m.Returning() && hop >= 1 && hop <= min(m.HopCount(), wire.MaxHops) {
		p.mad.ReturnPath()[hop] = byte(from.Port)
	}
	switch next := l.advance(&p.mad, &p.to); {
	case next == onward && l.isSwitch():
		l.enqueueOrDrop(wire.QP0, p)
		return
	case next == here, next == onward && m.Returning(): // Linux's CA keeps a response that it would have sent on.
		l.dispatch(wire.QP0, from, &p.mad)
	}
	l.free(p)
}

// route sends a reply of the layer's or the device's.
func (l *Layer) route(qp wire.QPN, reply *packet) {
	switch l.depart(&reply.mad, &reply.to) {
	case onward:
		l.enqueueOrDrop(qp, reply)
		return
	case here:
		l.deliverLocal(l.localAddress(reply.to), &reply.mad)
	case nowhere:
	}
	l.free(reply)
}

// turnBack sets the direction bit in the reply to a directed-route SMP.
func turnBack(reply *wire.MAD) {
	if reply.Class() == wire.ClassSubnDirected {
		reply.SetStatus(reply.Status() | wire.StatusReturning)
	}
}

// loopBack does the work of the device and the fabric for an SMP whose route ends where it starts.
func (s *Send) loopBack() {
	l := s.agent.layer
	from := l.localAddress(s.out.to)
	s.snoop(SendCompletions, nil, Result{Status: OK})

	reply := l.newPacket(from)
	defer l.free(reply)
	switch l.process(from, &s.out.mad, &reply.mad) {
	case Replied:
		l.snoop(Recvs, s.agent.qp, from, &reply.mad, nil, Result{})
		if s.state == inFlight {
			s.state = waiting
			s.handleResponse(Received{From: from, MAD: &reply.mad})
		}
	case Declined:
		l.deliverLocal(from, &s.out.mad)
	case Consumed:
	}
	s.timeout = 0 // No other response can come: see [Agent.Send].
	s.handleCompletion(Completion{})
}

// deliverLocal passes an SMP between agents of this layer. As in Linux, a response is not matched to a request.
func (l *Layer) deliverLocal(from Address, m *wire.MAD) {
	l.snoop(Recvs, wire.QP0, from, m, nil, Result{})
	if a := l.agentFor(m); a != nil {
		a.deliver(Received{From: from, MAD: m})
	}
}

// localAddress returns the source of an SMP that was sent to an address and never left.
func (l *Layer) localAddress(to Address) Address {
	return Address{LID: wire.PermissiveLID, QP: wire.QP0, PKeyIndex: to.PKeyIndex, Port: l.place.Port}
}
