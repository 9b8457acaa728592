package rmpp

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Receiver joins the segments of one message. It never reports a gap: the sender has to time out.
//
// It is first joining and then, once it has given up the whole message, lingering to acknowledge repeats.
// Its memory grows with the segments that arrive, whatever length they claim.
type Receiver struct {
	profile  *Profile
	joined   *Message              // Segments 1 to top; nil while lingering.
	early    map[segment]*wire.MAD // Segments beyond a gap, all within the window.
	deadline sim.Time

	top         segment // The end of the unbroken run from 1.
	acked       segment
	window      segment
	windowStep  segment
	replyWindow segment

	first wire.MAD
}

// NewReceiver returns a receiver for the message that first begins, or nil if it is not segment 1.
// That segment must then be given to [Receiver.HandleData] like any other.
func NewReceiver(p *Profile, recvQueue int, now sim.Time, first *wire.MAD) *Receiver {
	if first.RMPP().Segment != 1 {
		return nil
	}
	return &Receiver{
		profile: p, first: *first, joined: NewMessage(first, nil), deadline: now.Add(p.timeLimit()),
		window: 1, windowStep: segment(p.window(recvQueue)), replyWindow: 1,
	}
}

// HandleData takes a MAD of kind [Data], and reports whether to answer with [Receiver.WriteAck].
// It returns the message when this segment makes it whole. It may move the [Receiver.Deadline].
func (r *Receiver) HandleData(now sim.Time, m *wire.MAD) (ack bool, whole *Message) {
	number := segment(m.RMPP().Segment)
	switch {
	case number > r.window:
		return false, nil
	case r.Lingering():
		if r.profile.RestartLinger {
			r.deadline = now.Add(r.profile.linger())
		}
		return true, nil
	case number <= r.acked:
		return true, nil
	case number <= r.top || r.early[number] != nil:
		return false, nil
	}

	if r.profile.RestartTimeLimit {
		r.deadline = now.Add(r.profile.timeLimit())
	}
	if number > r.top+1 {
		r.setAside(number, *m)
		return false, nil
	}
	// As in Linux, a Last flag counts only at the end of the run.
	switch end := r.extendRun(m); {
	case end.Flags&wire.RMPPLast != 0:
		return true, r.finish(now, end.LengthOrWindow)
	case r.top == r.window:
		r.window += r.windowStep
		return true, nil
	}
	return false, nil
}

func (r *Receiver) setAside(number segment, m wire.MAD) {
	if r.early == nil {
		r.early = map[segment]*wire.MAD{}
	}
	r.early[number] = &m
}

// extendRun joins the next segment and the early ones that follow it, and returns the header of the last.
func (r *Receiver) extendRun(next *wire.MAD) (end wire.RMPPHeader) {
	for ; next != nil; next = r.early[r.top+1] {
		r.joined.append(next[r.joined.headersSize:])
		r.top++
		delete(r.early, r.top)
		end = next.RMPP()
	}
	return end
}

// finish cuts the padding off the message, by the payload length of its last segment.
func (r *Receiver) finish(now sim.Time, payload uint32) *Message {
	m := r.joined
	m.size -= int64(wire.RMPPPayloadSize - min(payload, wire.RMPPPayloadSize))
	r.joined, r.early, r.deadline = nil, nil, now.Add(r.profile.linger())
	return m
}

// WriteAck makes dst the ACK of all that has been joined, as a reply to cause.
func (r *Receiver) WriteAck(dst, cause *wire.MAD) {
	r.acked = r.top
	writeAck(dst, cause, r.acked, r.window)
}

// HandleTurnaround takes a MAD of kind [Ack] that no sender wants. If it is the ACK of this receiver's final ACK,
// its window is the one that a response starts with.
func (r *Receiver) HandleTurnaround(ack *wire.MAD) {
	if h := ack.RMPP(); h.Segment == 0 && r.Lingering() {
		r.replyWindow = segment(h.LengthOrWindow)
	}
}

// First returns segment 1, which the caller must not change.
func (r *Receiver) First() *wire.MAD { return &r.first }

// Lingering reports whether the message has been received whole.
func (r *Receiver) Lingering() bool { return r.joined == nil }

// Deadline returns when to forget the receiver. If it is not lingering by then, its sender is owed an ABORT with
// [wire.RMPPTotalTimeTooLong].
func (r *Receiver) Deadline() sim.Time { return r.deadline }
