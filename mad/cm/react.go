package cm

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// This file has the machine's reactions to what comes from outside. The manager has found that a message names this
// connection. One that does not suit the state changes nothing.

func tell(kind EventKind, private []byte) step {
	return step{event: Event{Kind: kind, Private: private}}
}

// onREQ starts the passive end.
func (m *machine) onREQ(req *attr.REQ) step {
	m.terms = Terms{
		Service: req.Service, Transport: wire.RC, Path: pathBack(req), Peer: req.CMQP, PeerCA: req.CA,
		AckTimeout: max(req.Primary.AckTimeout, 1), Retries: req.Retries,
	}
	if req.Transport == attr.CMTransportUC {
		m.terms.Transport = wire.UC
	}
	m.state, m.ids.RemoteID, m.alternate = REQReceived, req.LocalID, req.Alternate.LocalLID != 0
	m.patience, m.cmRetries = lasts(req.LocalTimeout), req.CMRetries
	return tell(Requested, req.Private[:])
}

// onRepeatedREQ does not send the REP again, for that has a timer of its own.
func (m *machine) onRepeatedREQ() step {
	if m.state == MRAREQSent {
		return step{send: m.answer, duplicate: true}
	}
	return step{duplicate: true}
}

func (m *machine) onREP(rep *attr.REP) step {
	if !m.state.awaitsREP() {
		return step{}
	}
	m.state, m.ids.RemoteID = REPReceived, rep.LocalID
	m.terms.Peer, m.terms.PeerCA, m.terms.AckTimeout = rep.CMQP, rep.CA, ackTimeout(m.terms.Path.Life, rep.AckDelay)
	return tell(Accepted, rep.Private[:])
}

func (m *machine) onRepeatedREP() step {
	if _, confirmed := m.answer.(*attr.RTU); confirmed && m.state == Connected || m.state == MRAREPSent {
		return step{send: m.answer, duplicate: true}
	}
	return step{duplicate: true}
}

func (m *machine) onMRA(mra *attr.MRA) step {
	switch {
	case m.state == REQSent && mra.Subject == attr.AboutREQ:
		m.state = MRAREQReceived
	case m.state == REPSent && mra.Subject == attr.AboutREP:
		m.state = MRAREPReceived
	default: // Only the first MRA buys time.
		return step{duplicate: m.state == MRAREQReceived || m.state == MRAREPReceived}
	}
	s := tell(Postponed, mra.Private[:])
	s.wait = lasts(mra.ServiceTime) + lasts(m.terms.AckTimeout)
	return s
}

func (m *machine) onRTU(rtu *attr.RTU) step {
	if !m.state.awaitsRTU() {
		return step{duplicate: true}
	}
	m.state = Connected
	return tell(Established, rtu.Private[:])
}

// onFirstPacket takes a packet on the QP as proof that the REP has arrived.
func (m *machine) onFirstPacket() step {
	if !m.state.awaitsRTU() {
		return step{}
	}
	m.state = Connected
	return tell(Established, nil)
}

func (m *machine) onREJ(rej *attr.REJ) step {
	switch s := m.state; {
	case s.awaitsREP(), s.owesREP(), s.awaitsRTU():
		if m.state = Closed; rej.Reason == attr.RejectStale {
			m.state = TimeWait
		}
	case s.owesRTU(), s == Connected, s == DREQSent:
		m.state = TimeWait
	default:
		return step{}
	}
	return step{event: Event{Kind: Rejected, Private: rej.Private[:], Reason: rej.Reason}}
}

func (m *machine) onDREQ(dreq *attr.DREQ) step {
	switch s := m.state; {
	case dreq.RemoteQP != m.terms.Local.QP:
	case s.awaitsRTU(), s == Connected, s == DREQSent:
		m.state = DREQReceived
		return tell(DisconnectRequested, dreq.Private[:])
	case s == DREQReceived:
		return step{duplicate: true}
	case s == TimeWait:
		if _, answered := m.answer.(*attr.DREP); !answered {
			m.answer = &attr.DREP{CommIDs: m.ids}
		}
		return step{send: m.answer, duplicate: true}
	}
	return step{}
}

// onDREP also serves an end whose DREQ has crossed the peer's.
func (m *machine) onDREP(drep *attr.DREP) step {
	if m.state != DREQSent && m.state != DREQReceived {
		return step{}
	}
	m.state = TimeWait
	return tell(Disconnected, drep.Private[:])
}

func (m *machine) onSIDRREQ(req *attr.SIDRREQ, from wire.LID, sl wire.SL) step {
	m.terms = Terms{Service: req.Service, Transport: wire.UD}
	m.terms.Path.DLID, m.terms.Path.SL, m.terms.Path.PKey = from, sl, req.PKey
	m.state, m.ids.RemoteID = SIDRReceived, req.RequestID
	return tell(Asked, req.Private[:])
}

func (m *machine) onSIDRREP(rep *attr.SIDRREP) step {
	if m.state != SIDRSent {
		return step{}
	}
	m.state, m.terms.Peer.QP, m.terms.QKey = Closed, rep.QP, rep.QKey
	return step{event: Event{Kind: Answered, Private: rep.Private[:], Status: rep.Status}}
}

// onTimeout is for the end of the last wait for an answer, and for the end of the time-wait. No REJ is sent.
func (m *machine) onTimeout() step {
	kind, next := TimedOut, Closed
	switch m.state {
	case DREQSent:
		next = TimeWait
	case TimeWait:
		kind = TimeWaitOver
	}
	m.state = next
	return tell(kind, nil)
}

// timeWait returns how long packets of the connection, and the ACKs for them, can be on their way.
func (m *machine) timeWait() sim.Duration { return lasts(m.terms.AckTimeout) }
