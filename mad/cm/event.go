package cm

import "github.com/ibfab/ibfab/fabric/wire/attr"

// EventKind says what has happened to a connection.
type EventKind uint8

// The kinds of event, with what the program does next.
const (
	noEvent EventKind = iota
	// Requested brings a listener a new connection, for [Conn.Accept], [Conn.Reject] or [Conn.Postpone].
	Requested
	// Accepted tells the active end of the REP. It makes its QP ready and calls [Conn.Confirm], or else [Conn.Reject].
	Accepted
	// Established tells the passive end that it may send.
	Established
	// Postponed says that the peer has asked for more time, and has been given it.
	Postponed
	// Rejected ends a connection, which may have been established at this end already.
	Rejected
	// DisconnectRequested is answered with [Conn.Disconnect], even if that has been called before.
	DisconnectRequested
	// Disconnected says that a DREQ has been answered. The manager itself sends one for a connection that is stale.
	Disconnected
	// TimedOut ends a connection whose REQ, REP, DREQ or SIDR request got no answer, or could not be sent.
	TimedOut
	// TimeWaitOver says that the connection's QP may be used again.
	TimeWaitOver
	// Asked brings a listener a SIDR request, for [Conn.Answer] or [Conn.Reject].
	Asked
	// Answered ends a SIDR request. If the status is valid, the terms have the QP and its Q_Key.
	Answered
	// Crashed tells each listener and each connection that the host has crashed. The program is dead by then: this is
	// for whoever reports on it. Nothing is sent, so the peer keeps its end until it uses the connection.
	Crashed
)

func (k EventKind) String() string {
	return nameOf(k, "none", "requested", "accepted", "established", "postponed", "rejected", "disconnect requested",
		"disconnected", "timed out", "time-wait over", "asked", "answered", "crashed")
}

// Event is something that has happened to a connection.
type Event struct {
	Kind EventKind
	Conn *Conn // It is nil when a listener is told of a crash.
	// Private is the whole private data field of the message that caused the event, if one did. It may be kept.
	Private []byte
	Reason  attr.RejectReason // Of Rejected.
	Status  attr.SIDRStatus   // Of Answered.
}

// Handler is given the events of a connection, or of a listener and the connections that come to it.
type Handler func(Event)
