package cm

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// Conn is one end of a connection, or of a SIDR exchange. It is used for only one.
//
// The errors of its methods wrap [ErrInvalid], and mean that nothing has changed.
type Conn struct {
	machine machine
	manager *Manager
	handle  Handler

	way      mad.Address
	tid      wire.TID  // Of the exchange that is going on.
	repeated *mad.Send // The message that waits for its answer.
	timer    *sim.Timer
	waiting  bool // The timer has been started for the time-wait.
}

// NewConn returns an idle connection, for [Conn.Connect] or [Conn.Resolve].
func (m *Manager) NewConn(handle Handler) *Conn {
	c := &Conn{manager: m, handle: handle}
	c.machine = machine{ids: attr.CommIDs{LocalID: m.newID()}, ca: m.config.GUID, ackDelay: m.config.AckDelay}
	m.conns[c.ID()] = c
	return c
}

// ID returns the communication ID of this end.
func (c *Conn) ID() wire.CommID { return c.machine.ids.LocalID }

// State returns the present state.
func (c *Conn) State() State { return c.machine.state }

// Terms returns what this end knows of the connection.
func (c *Conn) Terms() Terms {
	terms := c.machine.terms
	terms.Way = c.way
	return terms
}

// OnEvent replaces the handler. A connection that has come to a listener starts with the listener's.
func (c *Conn) OnEvent(handle Handler) { c.handle = handle }

// Connect sends a REQ. [Accepted], [Rejected] or [TimedOut] follows.
func (c *Conn) Connect(r Request) error {
	if err := r.checkConnection(); err != nil {
		return err
	}
	return c.start(&r, c.machine.connect)
}

// Resolve sends a SIDR request, which asks for the UD QP of a service. [Answered] or [TimedOut] follows.
func (c *Conn) Resolve(r Request) error { return c.start(&r, c.machine.resolve) }

func (c *Conn) start(r *Request, first func(*Request) (step, error)) error {
	way, err := c.manager.wayOf(&r.Path)
	if err = cmp.Or(r.check(), err); err != nil {
		return err
	}
	s, err := first(r)
	if err == nil {
		c.way = way
	}
	return c.try(s, err)
}

// Accept answers [Requested] with a REP, which holds 196 bytes of private data. The QP must be ready to receive.
// [Established], [DisconnectRequested], [Rejected] or [TimedOut] follows.
func (c *Conn) Accept(offer Offer, private []byte) error {
	if err := checkOffer(offer); err != nil {
		return err
	}
	return c.try(c.machine.accept(offer, private))
}

// Confirm answers [Accepted] with an RTU, which holds 224 bytes of private data. This end is then connected.
func (c *Conn) Confirm(private []byte) error { return c.try(c.machine.confirm(private)) }

// Establish is for the adapter's event "communication established", which says that a packet has reached the QP.
// If the RTU is still awaited, [Established] is reported before this returns. Otherwise nothing happens.
func (c *Conn) Establish() { c.take(c.machine.onFirstPacket()) }

// Delay asks the peer for more time.
type Delay struct {
	Time wire.TimeCode
	// OnlyIfRepeated sends the MRA only when the peer repeats its message. So rdma_cm treats every REQ, with a time of 24.
	OnlyIfRepeated bool
	Private        []byte // At most 222 bytes.
}

// Postpone answers [Requested] or [Accepted] with an MRA, once. The real answer is still owed.
func (c *Conn) Postpone(d Delay) error { return c.try(c.machine.postpone(d)) }

// Reject ends a connection that is not yet established at this end with a REJ, which holds 148 bytes of private data.
// It answers [Asked] with a SIDR reply that refuses, which holds 136.
func (c *Conn) Reject(private []byte) error { return c.try(c.machine.reject(private)) }

// Disconnect sends a DREQ, which holds 220 bytes of private data; [Disconnected], [DisconnectRequested], [Rejected] or
// [TimedOut] follows. It answers [DisconnectRequested] with a DREP, which holds 224. Both lead to [TimeWait].
func (c *Conn) Disconnect(private []byte) error { return c.try(c.machine.disconnect(private)) }

// Answer answers [Asked] with the UD QP of the service, and 136 bytes of private data. That closes the connection.
func (c *Conn) Answer(qp wire.QPN, qkey wire.QKey, private []byte) error {
	if err := checkOffer(Offer{QP: qp}); err != nil {
		return err
	}
	return c.try(c.machine.answerSIDR(&attr.SIDRREP{QP: qp, QKey: qkey}, private))
}

// Close gives the connection up in any state, as a program's exit does. The REJ, DREQ or DREP that the peer is owed is
// sent once. No event follows. A connection that has reached [Closed] by itself needs no call.
func (c *Conn) Close() { c.take(c.machine.close()) }

func (c *Conn) try(s step, err error) error {
	if err == nil {
		c.take(s)
	}
	return err
}

// take carries out a step of the machine. The event comes last, because its handler may cause further steps.
func (c *Conn) take(s step) {
	if s.duplicate {
		c.manager.counters.Duplicates++
	}
	c.followState()
	switch {
	case s.send != nil:
		c.send(s.send, s.wait)
	case s.wait > 0 && c.repeated != nil:
		_ = c.repeated.SetTimeout(s.wait) // If the send has failed meanwhile, its end reports that.
	}
	if s.event.Kind != noEvent && c.handle != nil {
		s.event.Conn = c
		c.handle(s.event)
	}
}

// followState brings the repeated message, the timer and the manager's tables in line with the machine's state.
func (c *Conn) followState() {
	state := c.State()
	if send := c.repeated; send != nil && !state.repeats() {
		c.repeated = nil
		_ = send.Cancel() // It fails only if the send is over already.
	}
	if state == TimeWait && !c.waiting {
		c.waiting = true
		c.expireAfter(c.machine.timeWait())
	} else if state != TimeWait && !state.repeats() && c.timer != nil {
		c.timer.Stop()
	}
	if state == TimeWait || state == Closed {
		c.manager.forgetPeer(c)
	}
	if state == Closed {
		forget(c.manager.conns, c.ID(), c)
	}
}

func (c *Conn) expireAfter(d sim.Duration) {
	if c.timer == nil {
		c.timer = c.manager.node.NewTimer(func() { c.take(c.machine.onTimeout()) })
	}
	c.timer.Start(d)
}

// send transmits a message. If it has a wait, the MAD layer repeats it.
func (c *Conn) send(message attr.CMMessage, wait sim.Duration) {
	m := c.manager
	switch message.(type) {
	case *attr.REQ, *attr.DREQ, *attr.SIDRREQ: // These begin an exchange. The others carry the TID of its first message.
		c.tid = m.agents[c.way.Port-1].TID(uint32(c.ID()))
	}
	if wait == 0 {
		m.tell(c.way, c.tid, message)
		return
	}
	var send *mad.Send
	send, err := m.send(c.tid, message, mad.SendOptions{
		To: c.way, Timeout: wait, Retries: int(c.machine.cmRetries), Expired: m.countTimeout,
		Done: func(result mad.Result) {
			if c.repeated == send && result.Status != mad.Flushed { // A crash flushes it, and is reported later.
				c.repeated = nil
				c.take(c.machine.onTimeout())
			}
		},
	})
	if c.repeated = send; err != nil {
		c.expireAfter(0)
	}
}
