package rmpp

import (
	"cmp"

	"github.com/ibfab/ibfab/sim"
)

// Linux's timers.
const (
	linuxAckTimeout = 2 * sim.Second
	linuxTimeLimit  = 40 * sim.Second
	linuxLinger     = 10 * sim.Second
)

// Profile is a variant of the protocol. Each field is a difference from Linux 6.1, so the zero Profile is Linux,
// flaws included.
type Profile struct {
	// Window is how many more segments each of a receiver's ACKs allows. Linux: an eighth of the receive queue.
	Window int
	// AckTimeout is the longest that a sender waits for an ACK. Linux: 2 s.
	AckTimeout sim.Duration
	// TimeLimit is how long a receiver waits for the rest of a message. Linux: 40 s.
	TimeLimit sim.Duration
	// Linger is how long a receiver remembers a whole message, to acknowledge it again. Linux: 10 s.
	Linger sim.Duration

	// KeepAckTimer keeps the timer of a send whose timeout is at most AckTimeout. Linux loses it as soon as an ACK
	// lets a segment out.
	KeepAckTimer bool
	// RespectWindow sends nothing beyond the window. Linux ignores one that is closed when its timer fires, or
	// that a requester has set to 0.
	RespectWindow bool
	// RepeatFinalAck acknowledges a repeated segment of a response whose request has ended.
	RepeatFinalAck bool
	// AbortOnGiveUp sends ABORT when a sender runs out of retries, fails or is cancelled.
	AbortOnGiveUp bool
	// ReceiverObeysAbort forgets a half-received message on its sender's STOP or ABORT.
	ReceiverObeysAbort bool
	// RestartTimeLimit counts TimeLimit from the latest new segment, not from the first.
	RestartTimeLimit bool
	// RestartLinger counts Linger from the latest repeated segment, which shows that the final ACK has not arrived.
	RestartLinger bool

	// NoAborts neither sends nor obeys STOP and ABORT. What would have drawn one is dropped.
	NoAborts bool
	// NoTurnaroundAck leaves out the ACK of the final ACK, by which a double-sided transfer changes direction.
	NoTurnaroundAck bool
}

// Linux returns the behaviour of Linux 6.1.195.
func Linux() Profile { return Profile{} }

// Mended returns Linux's behaviour without its flaws.
func Mended() Profile {
	return Profile{
		// A sender gets as long to hear the final ACK as it had for any other.
		Linger:             linuxTimeLimit,
		KeepAckTimer:       true,
		RespectWindow:      true,
		RepeatFinalAck:     true,
		AbortOnGiveUp:      true,
		ReceiverObeysAbort: true,
		RestartTimeLimit:   true,
		RestartLinger:      true,
	}
}

// OpenIB2005 returns the behaviour of the first RMPP sender, which OpenIB gained in April 2005.
func OpenIB2005() Profile {
	return Profile{AckTimeout: 5 * sim.Second, KeepAckTimer: true, NoAborts: true, NoTurnaroundAck: true}
}

// Profiles returns the profiles by the names that scenarios and drills know them by.
func Profiles() map[string]Profile {
	return map[string]Profile{"linux": Linux(), "mended": Mended(), "openib-2005": OpenIB2005()}
}

func (p *Profile) ackTimeout() sim.Duration { return cmp.Or(p.AckTimeout, linuxAckTimeout) }
func (p *Profile) timeLimit() sim.Duration  { return cmp.Or(p.TimeLimit, linuxTimeLimit) }
func (p *Profile) linger() sim.Duration     { return cmp.Or(p.Linger, linuxLinger) }
func (p *Profile) window(recvQueue int) int { return cmp.Or(p.Window, recvQueue/8) }
