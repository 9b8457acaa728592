package rmpp

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Step is what a [Sender] needs done next.
type Step uint8

// The steps.
const (
	Carry     Step = iota // Carry on as before; a running timer keeps running.
	Transmit              // Stop the timer, and transmit [Sender.Next].
	Wait                  // Start the timer for [Sender.Patience].
	Turn                  // The request is acknowledged: answer with [WriteTurnaround], and wait for the response.
	Reconfirm             // Only answer with [WriteTurnaround].
	Succeed               // The message is acknowledged, and no response is expected.
	GiveUp                // No more retries will be made.
	RejectAck             // The ACK covers more than can have been sent: abort with [wire.RMPPSegmentTooBig].
)

type senderState uint8

const (
	transmitting senderState = iota // One segment is at the adapter. The next waits for its completion.
	awaitingAck
	acknowledged
)

// Sender paces one message through its receiver's window, and goes back to the last ACK when its timer fires.
// It starts as if it had asked for [Transmit].
type Sender struct {
	profile *Profile
	message *Message
	state   senderState

	sent   segment // The last one transmitted. It can be below acked, since it never jumps forward.
	acked  segment
	window segment
	last   segment

	timeout     sim.Duration // For the response; 0 if none is expected.
	retries     int
	retriesLeft int
	timerLost   bool
}

// NewSender returns a sender of m. A timeout above 0 makes the transfer double-sided. If m answers a message that
// came by RMPP, request is that message's receiver; otherwise it is nil.
func NewSender(p *Profile, m *Message, timeout sim.Duration, retries int, request *Receiver) *Sender {
	s := &Sender{
		profile: p, message: m, window: 1, last: segment(m.Segments()),
		timeout: timeout, retries: retries, retriesLeft: retries,
	}
	if request != nil && (request.replyWindow > 0 || !p.RespectWindow) {
		s.window = request.replyWindow
	}
	return s
}

// Next makes dst the segment to transmit.
func (s *Sender) Next(dst *wire.MAD) {
	s.state = transmitting
	s.sent++
	s.message.writeSegment(dst, s.sent)
}

// HandleCompletion is told that the adapter has sent the segment.
func (s *Sender) HandleCompletion() Step {
	switch {
	case s.state == acknowledged:
		return Wait
	case s.sent != s.window && s.sent != s.last: // As in Linux, nothing stops a sender that is past its window.
		return Transmit
	}
	s.state = awaitingAck
	if s.timerLost {
		return Carry
	}
	return Wait
}

// HandleAck applies a MAD of kind [Ack].
func (s *Sender) HandleAck(ack *wire.MAD) Step {
	h := ack.RMPP()
	acked, window := segment(h.Segment), segment(h.LengthOrWindow)
	switch {
	case s.state == acknowledged:
		return Reconfirm
	case acked > s.last || acked > s.window:
		return RejectAck
	case acked < s.acked || window < s.window: // A later ACK has overtaken it.
		return Carry
	}
	s.window = window
	if acked > s.acked {
		s.acked, s.retriesLeft = acked, s.retries
	}
	switch {
	case s.acked == s.last:
		return s.finish()
	case s.state == transmitting || s.sent >= min(s.window, s.last):
		return Carry
	}
	// Linux goes on with the stopped timer's deadline, a reading of the clock, as the length of its next wait.
	s.timerLost = s.hasShortTimeout() && !s.profile.KeepAckTimer
	return Transmit
}

func (s *Sender) finish() Step {
	s.state = acknowledged
	if s.timeout == 0 {
		return Succeed
	}
	return Turn
}

// HandleTimeout is told that the timer has fired.
func (s *Sender) HandleTimeout() Step {
	if s.state == acknowledged || s.retriesLeft == 0 {
		return GiveUp
	}
	s.retriesLeft--
	s.sent = s.acked
	if s.sent == s.window && s.profile.RespectWindow {
		s.sent-- // Nothing new may go, but a repeat draws an ACK, and with it the window as it is now.
	}
	return Transmit
}

// SetTimeout replaces the timeout with one above 0. The caller restarts the timer.
func (s *Sender) SetTimeout(timeout sim.Duration) { s.timeout, s.timerLost = timeout, false }

// Patience returns how long to wait: for an ACK or, after the last, for the response.
func (s *Sender) Patience() sim.Duration {
	if s.state == acknowledged || s.hasShortTimeout() {
		return s.timeout
	}
	return s.profile.ackTimeout()
}

func (s *Sender) hasShortTimeout() bool { return s.timeout > 0 && s.timeout <= s.profile.ackTimeout() }

// Acknowledged reports whether the receiver has the whole message.
func (s *Sender) Acknowledged() bool { return s.state == acknowledged }

// WriteAbort makes dst the ABORT that tells the receiver to expect no more.
func (s *Sender) WriteAbort(dst *wire.MAD, status wire.RMPPStatus) {
	header := s.message.Header()
	writeControl(dst, &header, wire.RMPPHeader{Type: wire.RMPPAbort, Status: status})
}
