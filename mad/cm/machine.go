package cm

import (
	"encoding/binary"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// machine is the state machine of one end of a connection. It has no port and no clock. It is fed the program's calls
// (in this file) and messages and time-outs (in react.go), and returns the step that its owner is to take.
// A call that returns an error has changed nothing.
type machine struct {
	state State
	ids   attr.CommIDs
	terms Terms

	ca       wire.GUID     // Of this end's adapter.
	ackDelay wire.TimeCode // Likewise.

	patience  sim.Duration // How long a message waits for its answer,
	cmRetries uint8        // and how often it is then sent again.
	alternate bool         // The REQ has an alternate path.
	// answer is this end's latest MRA, RTU or DREP. It is sent again when the peer repeats the message that it answers.
	answer attr.CMMessage
}

// step is what a machine asks of its owner. The owner also follows the machine's state: it stops repeating a message
// when the state no longer [State.repeats], and times [TimeWait].
type step struct {
	send attr.CMMessage
	// wait, if not 0, is how long to wait before the message is sent again. With no message, it replaces the wait of
	// the one that is being repeated.
	wait      sim.Duration
	event     Event
	duplicate bool // The message that was fed in had come before.
}

func (m *machine) refuse(action string) (step, error) {
	return step{}, invalid("a connection in the state %q cannot %s", m.state, action)
}

// fill copies the program's private data into the field of a message.
func fill(field, private []byte) error {
	if copy(field, private) < len(private) {
		return invalid("%d bytes of private data do not fit the %d of this message", len(private), len(field))
	}
	return nil
}

func (m *machine) connect(r *Request) (step, error) {
	patience := r.Patience.orUsual()
	req := &attr.REQ{
		LocalID: m.ids.LocalID, Service: r.Service, CA: m.ca, CMQP: r.Offer,
		RemoteTimeout: patience.Timeout, LocalTimeout: patience.Timeout, Retries: r.Retries, CMRetries: patience.Retries,
		PKey: r.Path.PKey, MTU: r.Path.MTU, Primary: describePath(&r.Path, m.ackDelay),
	}
	if r.Transport == wire.UC {
		req.Transport = attr.CMTransportUC
	}
	if m.state != Idle {
		return m.refuse("connect")
	}
	if err := fill(req.Private[:], r.Private); err != nil {
		return step{}, err
	}
	m.terms = Terms{Service: r.Service, Transport: r.Transport, Path: r.Path, Local: r.Offer, AckTimeout: r.Path.Life + 1, Retries: r.Retries}
	m.state, m.patience, m.cmRetries = REQSent, 2*lasts(r.Path.Life)+lasts(patience.Timeout), patience.Retries
	return step{send: req, wait: m.patience}, nil
}

func (m *machine) accept(offer Offer, private []byte) (step, error) {
	rep := &attr.REP{CommIDs: m.ids, CMQP: offer, AckDelay: m.ackDelay, CA: m.ca}
	if m.alternate {
		rep.Failover = attr.NoFailover
	}
	if !m.state.owesREP() {
		return m.refuse("accept")
	}
	if err := fill(rep.Private[:], private); err != nil {
		return step{}, err
	}
	m.state, m.terms.Local = REPSent, offer
	return step{send: rep, wait: m.patience}, nil
}

func (m *machine) confirm(private []byte) (step, error) {
	rtu := &attr.RTU{CommIDs: m.ids}
	if !m.state.owesRTU() {
		return m.refuse("confirm")
	}
	if err := fill(rtu.Private[:], private); err != nil {
		return step{}, err
	}
	m.state, m.answer = Connected, rtu
	return step{send: rtu}, nil
}

func (m *machine) postpone(d Delay) (step, error) {
	mra, next := &attr.MRA{CommIDs: m.ids, Subject: attr.AboutREQ, ServiceTime: min(d.Time, maxTimeCode)}, MRAREQSent
	if m.state == REPReceived {
		mra.Subject, next = attr.AboutREP, MRAREPSent
	} else if m.state != REQReceived {
		return m.refuse("ask for more time")
	}
	if err := fill(mra.Private[:], d.Private); err != nil {
		return step{}, err
	}
	if m.state, m.answer = next, mra; d.OnlyIfRepeated {
		return step{}, nil
	}
	return step{send: mra}, nil
}

func (m *machine) reject(private []byte) (step, error) {
	rej, next := &attr.REJ{CommIDs: m.ids, Subject: attr.AboutOther, Reason: attr.RejectConsumer}, Closed
	switch {
	case m.state == SIDRReceived:
		return m.answerSIDR(&attr.SIDRREP{Status: attr.SIDRRejected}, private)
	case m.state == REQReceived: // The peer has not been told this end's ID, and never will be.
		rej.Subject, rej.LocalID = attr.AboutREQ, 0
	case m.state == MRAREQSent:
		rej.Subject = attr.AboutREQ
	case m.state.owesRTU():
		rej.Subject = attr.AboutREP
	case m.state.awaitsRTU(): // The peer may be sending already.
		next = TimeWait
	case m.state.awaitsREP(): // Without the peer's ID, this end names the connection by its own ID and its adapter.
		rej.Reason, rej.InfoLength = attr.RejectTimeout, guidSize
		binary.BigEndian.PutUint64(rej.Info[:], uint64(m.ca))
	default:
		return m.refuse("reject")
	}
	if err := fill(rej.Private[:], private); err != nil {
		return step{}, err
	}
	m.state = next
	return step{send: rej}, nil
}

const guidSize = 8

func (m *machine) disconnect(private []byte) (step, error) {
	switch m.state {
	case Connected:
		dreq := &attr.DREQ{CommIDs: m.ids, RemoteQP: m.terms.Peer.QP}
		if err := fill(dreq.Private[:], private); err != nil {
			return step{}, err
		}
		m.state, m.answer = DREQSent, nil
		return step{send: dreq, wait: m.patience}, nil
	case DREQReceived:
		drep := &attr.DREP{CommIDs: m.ids}
		if err := fill(drep.Private[:], private); err != nil {
			return step{}, err
		}
		m.state, m.answer = TimeWait, drep
		return step{send: drep}, nil
	}
	return m.refuse("disconnect")
}

// close ends the connection in any state. What the peer must be told is sent only once.
func (m *machine) close() step {
	var last step
	switch m.state { // With no private data, neither call can fail in these states.
	case Idle, DREQSent, TimeWait, SIDRSent, Closed:
	case Connected, DREQReceived:
		last, _ = m.disconnect(nil)
	default:
		last, _ = m.reject(nil)
	}
	m.state = Closed
	return step{send: last.send}
}

func (m *machine) resolve(r *Request) (step, error) {
	req := &attr.SIDRREQ{RequestID: m.ids.LocalID, PKey: r.Path.PKey, Service: r.Service}
	if m.state != Idle {
		return m.refuse("resolve a service")
	}
	if err := fill(req.Private[:], r.Private); err != nil {
		return step{}, err
	}
	patience := r.Patience.orUsual()
	m.terms = Terms{Service: r.Service, Transport: wire.UD, Path: r.Path}
	m.state, m.patience, m.cmRetries = SIDRSent, lasts(patience.Timeout), patience.Retries
	return step{send: req, wait: m.patience}, nil
}

func (m *machine) answerSIDR(rep *attr.SIDRREP, private []byte) (step, error) {
	if m.state != SIDRReceived {
		return m.refuse("answer a SIDR request")
	}
	if err := fill(rep.Private[:], private); err != nil {
		return step{}, err
	}
	m.state, rep.RequestID, rep.Service = Closed, m.ids.RemoteID, m.terms.Service
	return step{send: rep}, nil
}
