package mad

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

// SendOptions says where a message goes and how hard to try.
type SendOptions struct {
	To Address
	// Timeout is how long to wait for a response, counted from the completion or the final ACK. 0 expects none.
	Timeout sim.Duration
	// Retries is how often to send again when the timer fires. In a segmented send, progress restores them.
	Retries int
	// Done is called once when the send ends, unless it was refused. It may be nil.
	Done func(Result)
	// Expired, if not nil, is told whenever the timer fires. It is for counting, and must not call the layer.
	Expired func()
}

// Status is how a send ended.
type Status uint8

// The ways that a send ends.
const (
	OK       Status = iota // It was sent and, where expected, acknowledged and answered.
	TimedOut               // Its retries are spent.
	Flushed                // It was cancelled, or its agent unregistered.
	Aborted                // RMPP ended it.
	Failed                 // The device did not send it.
)

var statusNames = [...]string{OK: "ok", TimedOut: "timeout", Flushed: "flushed", Aborted: "aborted", Failed: "failed"}

func (s Status) String() string {
	if int(s) < len(statusNames) {
		return statusNames[s]
	}
	return fmt.Sprintf("Status(%d)", uint8(s))
}

// Result is the end of a send.
type Result struct {
	Status Status
	// Vendor is the RMPP status of an abort. As in Linux, the code of a completion replaces it if the end had to
	// wait for one.
	Vendor uint32
	// Reason is the RMPP status of an abort, whatever has become of Vendor.
	Reason wire.RMPPStatus
}

// Send sends a copy of one MAD, with its TID as given: see [Agent.TID]. The error wraps [ErrInvalid] or the device's.
//
// A directed-route SMP that ends at this port is not transmitted, and ends [OK] without waiting for a response.
// If the device answers it, the agent receives that first.
func (a *Agent) Send(m *wire.MAD, o SendOptions) (*Send, error) {
	s, err := a.newSend(m, o)
	if err != nil {
		return nil, err
	}
	if a.StackRMPP() && m.IsRMPP() {
		return nil, invalid("agent %d leaves RMPP to the layer, so it sends whole messages", a.id)
	}
	switch a.layer.depart(&s.out.mad, &s.out.to) {
	case nowhere:
		return nil, invalid("the directed route does not lead from this port")
	case here:
		s.local = true
	case onward:
	}
	return s.start()
}

// SendMessage sends a message by RMPP, even if it fits one MAD. It needs [Agent.StackRMPP], and otherwise is like
// [Agent.Send].
func (a *Agent) SendMessage(m *rmpp.Message, o SendOptions) (*Send, error) {
	header := m.Header()
	s, err := a.newSend(&header, o)
	if err != nil {
		return nil, err
	}
	if !a.StackRMPP() {
		return nil, invalid("agent %d did not ask the layer for RMPP", a.id)
	}
	s.message, s.out.to.Port = m, 0
	s.sender = rmpp.NewSender(&a.layer.config.Profile, m, o.Timeout, o.Retries, a.requestFor(&header, o.To))
	s.sender.Next(&s.out.mad)
	return s.start()
}

func (a *Agent) newSend(m *wire.MAD, o SendOptions) (*Send, error) {
	switch {
	case a.gone:
		return nil, invalid("agent %d is unregistered", a.id)
	case o.Timeout < 0 || o.Retries < 0:
		return nil, invalid("a negative timeout or number of retries")
	case int(o.To.SL) >= len(wire.SLToVL{}):
		return nil, invalid("there is no service level %d", o.To.SL)
	case o.To.GRH != nil && m.Class().QP() == wire.QP0:
		return nil, invalid("an SMP cannot take a global route")
	case a.wantRMPP && !m.Class().HasRMPP():
		return nil, invalid("agent %d registered for RMPP, which class %#02x lacks", a.id, m.Class())
	}
	s := &Send{agent: a, timeout: o.Timeout, retriesLeft: o.Retries, done: o.Done, expired: o.Expired}
	s.out = packet{send: s, to: o.To, mad: *m}
	return s, nil
}

// start transmits the first MAD, and makes the send known to its agent.
func (s *Send) start() (*Send, error) {
	a := s.agent
	if s.local {
		s.startTimer(a.layer.place.LocalTime)
		a.layer.node.BusyUntil(a.layer.node.Now().Add(a.layer.place.LocalTime))
	} else if err := s.enqueue(); err != nil {
		return nil, fmt.Errorf("mad: the device refused the send: %w", err)
	}
	a.sendCount++
	s.count = a.sendCount
	put(&a.sends, s.count, s)
	s.listen()

	s.snoop(PostedSends, s.message, Result{})
	if s.sender != nil {
		s.snoop(RMPPSends, nil, Result{})
	}
	return s, nil
}

// transaction is what an arriving MAD must share with a send to match it.
type transaction struct {
	tid wire.TID
	// requester is where a response goes; requesters choose their TIDs unaware of each other.
	// A request takes its response from any source, so it leaves this 0.
	requester wire.LID
	class     wire.Class
	response  bool // Of the send.
}

func newTransaction(m *wire.MAD, peer wire.LID, response bool) transaction {
	if m.Class() == wire.ClassSubnDirected { // Linux has no LID to go by, and skips the check of direction with it.
		response = false
	}
	if !response {
		peer = 0
	}
	return transaction{m.TID(), peer, m.Class(), response}
}

func (s *Send) transaction() transaction {
	return newTransaction(&s.out.mad, s.out.to.LID, s.out.mad.IsResponse())
}

// listen lets arriving MADs match the send, if it expects any.
func (s *Send) listen() {
	if s.listening || s.local || s.timeout == 0 && s.sender == nil {
		return
	}
	s.listening = true
	key := s.transaction()
	put(&s.agent.awaiting, key, append(s.agent.awaiting[key], s))
}

func (s *Send) stopListening() {
	if s.listening {
		s.listening = false
		remove(s.agent.awaiting, s.transaction(), s)
	}
}

// match returns the undecided send that m goes the opposite way to, if there is one.
func (a *Agent) match(from Address, m *wire.MAD) *Send {
	for _, s := range a.awaiting[newTransaction(m, from.LID, !m.IsResponse())] {
		if s.sharesRequester(from.GRH) {
			return s
		}
	}
	return nil
}

// sharesRequester reports whether a MAD that has arrived names the same requester as the send, as far as GRHs tell.
// As in Linux, either both have a GRH or neither has. The header given is that of the way back.
func (s *Send) sharesRequester(back *wire.GRH) bool {
	switch sent := s.out.to.GRH; {
	case sent == nil || back == nil:
		return sent == back
	case s.out.mad.IsResponse():
		return sent.DGID == back.DGID
	default:
		return sent.SGID == back.SGID || sent.SGID == wire.GID{}
	}
}
