package umad

import (
	"fmt"
	"io"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
)

// maxQueued is the most packets that wait on a file. Messages that arrive beyond it are dropped, as in Linux.
const maxQueued = 200_000

// Packet is a message that has arrived, or the notice of a write that has timed out.
type Packet struct {
	Agent AgentID
	// Peer is the message's source, or the write's destination.
	Peer mad.Address
	// TimedOut is Linux's status ETIMEDOUT. The packet is then the write's common header alone.
	TimedOut bool
	// MAD is the message, or its first segment.
	MAD wire.MAD
	// Message is the whole of what came by RMPP, or else nil.
	Message *rmpp.Message
}

// Size returns how many bytes a read of the packet takes.
func (p *Packet) Size() int64 {
	switch {
	case p.TimedOut:
		return wire.MADHeaderSize
	case p.Message != nil:
		return p.Message.Size()
	}
	return wire.MADSize
}

// Read takes the oldest packet, and joins its [Packet.Size] bytes in buffer. It fails with [ErrEmpty] if there is none.
//
// A packet that does not fit stays first. If buffer holds one MAD, it gets the first segment, and the packet is
// returned with [ErrShortBuffer]; a shorter buffer is [mad.ErrInvalid].
func (f *File) Read(buffer []byte) (*Packet, error) {
	if len(f.queue) == 0 {
		return nil, ErrEmpty
	}
	p := f.queue[0]
	switch room := int64(len(buffer)); {
	case room < min(p.Size(), wire.MADSize):
		return nil, fmt.Errorf("%w: a buffer of %d bytes is too short for a MAD", mad.ErrInvalid, room)
	case room < p.Size():
		copy(buffer, p.MAD[:])
		return p, ErrShortBuffer
	case p.Message == nil:
		copy(buffer, p.MAD[:p.Size()])
	default:
		if _, err := io.ReadFull(io.NewSectionReader(p.Message, 0, p.Size()), buffer[:p.Size()]); err != nil {
			return nil, fmt.Errorf("umad: joining the message: %w", err)
		}
	}
	return f.Next()
}

// Next is [File.Read] for a reader that streams, and so needs no buffer.
func (f *File) Next() (*Packet, error) {
	if len(f.queue) == 0 {
		return nil, ErrEmpty
	}
	p := f.queue[0]
	f.queue[0], f.queue = nil, f.queue[1:]
	return p, nil
}

func (f *File) queueReceived(id AgentID, r mad.Received) {
	if len(f.queue) < maxQueued {
		f.push(&Packet{Agent: id, Peer: r.From, MAD: *r.MAD, Message: r.Message})
	}
}

func (f *File) push(p *Packet) {
	if f.closed {
		return
	}
	f.queue = append(f.queue, p)
	if f.readable != nil {
		f.readable()
	}
}
