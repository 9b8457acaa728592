package umad

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
)

// writeKey is what two writes share if a response or an ACK could not tell them apart.
type writeKey struct {
	tid      wire.TID
	class    wire.Class
	response bool
	// A response goes to a requester's GID if it has a GRH, and otherwise to its LID.
	lid wire.LID
	gid wire.GID
}

func newWriteKey(m *wire.MAD, to mad.Address) writeKey {
	key := writeKey{tid: m.TID(), class: m.Class(), response: m.IsResponse()}
	if key.response && to.GRH != nil {
		key.gid = to.GRH.DGID
	} else if key.response {
		key.lid = to.LID
	}
	return key
}

// Write sends a message, headers included, for an agent. The high half of a request's TID becomes the agent's.
//
// If the agent has [mad.Agent.StackRMPP], the Active flag is all that counts of the RMPP header: with it the message is
// segmented and may have any size. Any other message must fit one MAD, and is padded with zeros.
//
// A write is refused while another to the file has its TID, class and direction, and for a response its LID or GID.
//
// Linux has nothing like o.Done and o.Expired, which let an observer learn what a program cannot. Done is called before
// a timeout is queued.
func (f *File) Write(id AgentID, o mad.SendOptions, message []byte) error {
	return f.WriteFrom(id, o, bytes.NewReader(message))
}

// WriteFrom is [File.Write] for all that r holds, which is never gathered in one buffer.
func (f *File) WriteFrom(id AgentID, o mad.SendOptions, r io.Reader) error {
	var m wire.MAD
	if err := readHeaders(r, m[:wire.RMPPHeaderEnd]); err != nil {
		return err
	}
	agent := f.agent(id)
	if agent == nil {
		return fmt.Errorf("%w: %d", ErrNoAgent, id)
	}
	if !m.IsResponse() {
		m.SetTID(agent.TID(m.TID().Low()))
	}
	key := newWriteKey(&m, o.To)
	ownRMPP := m.IsRMPP() && !agent.StackRMPP() // Its segments and ACKs all have one TID.
	if f.writes[key] > 0 && !ownRMPP {
		return fmt.Errorf("%w: a write with TID %#x is not yet done", mad.ErrInvalid, key.tid)
	}

	o.Done = f.writeDone(id, o, key, [wire.MADHeaderSize]byte(m[:]))
	if err := send(agent, o, &m, r); err != nil {
		return err
	}
	f.writes[key]++
	return nil
}

// send sends m, which has been read as far as the end of the RMPP header, with the rest from r.
func send(agent *mad.Agent, o mad.SendOptions, m *wire.MAD, r io.Reader) error {
	headers := max(wire.RMPPHeaderEnd, m.Class().DataOffset())
	if err := readHeaders(r, m[wire.RMPPHeaderEnd:headers]); err != nil {
		return err
	}
	if agent.StackRMPP() && m.IsRMPP() {
		message, err := rmpp.ReadMessage(m, r)
		if err == nil {
			_, err = agent.SendMessage(message, o)
		}
		return err
	}

	if agent.StackRMPP() {
		m.SetRMPP(wire.RMPPHeader{})
	}
	data, err := io.ReadAll(io.LimitReader(r, wire.MADSize))
	if err != nil {
		return fmt.Errorf("umad: reading the message: %w", err)
	}
	if copy(m[headers:], data) < len(data) {
		return fmt.Errorf("%w: a message that is not segmented has at most %d bytes", mad.ErrInvalid, wire.MADSize)
	}
	_, err = agent.Send(m, o)
	return err
}

func readHeaders(r io.Reader, headers []byte) error {
	switch _, err := io.ReadFull(r, headers); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: the message ends within its headers", mad.ErrInvalid)
	case err != nil:
		return fmt.Errorf("umad: reading the message: %w", err)
	}
	return nil
}

// writeDone returns the callback for the end of a write.
func (f *File) writeDone(id AgentID, o mad.SendOptions, key writeKey, header [wire.MADHeaderSize]byte) func(mad.Result) {
	return func(result mad.Result) {
		if f.writes[key]--; f.writes[key] == 0 {
			delete(f.writes, key)
		}
		if o.Done != nil {
			o.Done(result)
		}
		if result.Status == mad.TimedOut {
			timeout := &Packet{Agent: id, Peer: o.To, TimedOut: true}
			copy(timeout.MAD[:], header[:])
			f.push(timeout)
		}
	}
}
