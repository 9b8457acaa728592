package rmpp

import (
	"errors"
	"fmt"
	"io"

	"github.com/ibfab/ibfab/fabric/wire"
)

// maxHeaders is the largest data offset of any class.
const maxHeaders = 64

// Message is the headers that each segment repeats, and data of any length. It never changes once built, so it may be
// kept, shared and sent more than once.
//
// Stored data is a chain of slabs, never one buffer, and any segment is reached in constant time.
type Message struct {
	headers     [maxHeaders]byte // Zero from the data offset on.
	data        chain
	fill        func(dst []byte, offset int64) // If set, it stands for the chain.
	headersSize int64
	// size counts the headers too. A peer that claims a short payload can cut it to less than them.
	size int64
}

// NewMessage returns a message with a copy of data. It takes header's bytes up to the data offset of its class;
// whatever RMPP header they hold, a sender writes its own.
func NewMessage(header *wire.MAD, data []byte) *Message {
	m := new(Message)
	m.headersSize = int64(copy(m.headers[:], header[:header.Class().DataOffset()]))
	m.size = m.headersSize
	m.append(data)
	return m
}

// NewComputedMessage is [NewMessage] for data that takes no memory: fill writes any part of it when that is needed,
// and always the same bytes for an offset. A negative length counts as 0.
func NewComputedMessage(header *wire.MAD, length int64, fill func(dst []byte, offset int64)) *Message {
	m := NewMessage(header, nil)
	m.size, m.fill = m.size+max(0, length), fill
	return m
}

// ReadMessage is [NewMessage] with all that r holds as the data.
func ReadMessage(header *wire.MAD, r io.Reader) (*Message, error) {
	m := NewMessage(header, nil)
	if _, err := io.Copy((*appender)(m), r); err != nil {
		return nil, fmt.Errorf("rmpp: reading a message's data: %w", err)
	}
	return m, nil
}

// Header returns the headers, with zeros in place of data. In a message that was received they are segment 1's.
func (m *Message) Header() (header wire.MAD) {
	copy(header[:], m.headers[:])
	return header
}

// Size returns the length of headers and data together.
func (m *Message) Size() int64 { return m.size }

// Len returns the length of the data.
func (m *Message) Len() int64 { return max(0, m.size-m.headersSize) }

// Segments returns how many segments carry the message: one at least.
func (m *Message) Segments() int { return int(max(1, (m.Len()+m.room()-1)/m.room())) }

// Data returns a new reader of the data.
func (m *Message) Data() *io.SectionReader { return io.NewSectionReader(m, m.headersSize, m.Len()) }

// Bytes returns a copy of the data in one piece, which suits small messages.
func (m *Message) Bytes() []byte {
	data := make([]byte, m.Len())
	m.copyData(data, 0)
	return data
}

// ReadAt implements [io.ReaderAt] for the headers followed by the data.
func (m *Message) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("rmpp: negative offset")
	}
	n := 0
	if headers := min(m.size, m.headersSize); offset < headers {
		n = copy(p, m.headers[offset:headers])
	}
	n += m.copyData(p[n:], max(0, offset-m.headersSize))
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// room is how much data one segment holds.
func (m *Message) room() int64 { return wire.MADSize - m.headersSize }

// copyData copies as much of the data from an offset on as fits in dst.
func (m *Message) copyData(dst []byte, offset int64) int {
	dst = dst[:min(int64(len(dst)), max(0, m.Len()-offset))]
	if m.fill != nil {
		m.fill(dst, offset)
	} else {
		m.data.copyTo(dst, offset)
	}
	return len(dst)
}

// writeSegment makes dst the DATA segment of a number from 1 to m.Segments().
func (m *Message) writeSegment(dst *wire.MAD, number segment) {
	*(*[maxHeaders]byte)(dst[:]) = m.headers
	data := dst[m.headersSize:]
	clear(data[m.copyData(data, int64(number-1)*m.room()):])

	count := int64(m.Segments())
	padding := count*m.room() - m.Len()
	h := wire.RMPPHeader{Version: wire.RMPPVersion, Type: wire.RMPPData, Flags: wire.RMPPActive, Segment: uint32(number)}
	if number == 1 {
		h.Flags |= wire.RMPPFirst
		h.LengthOrWindow = uint32(count*wire.RMPPPayloadSize - padding)
	}
	if int64(number) == count {
		h.Flags |= wire.RMPPLast
		h.LengthOrWindow = uint32(wire.RMPPPayloadSize - padding)
	}
	dst.SetRMPP(h)
}

// appender is a message while it is being read in.
type appender Message

func (a *appender) Write(p []byte) (int, error) {
	(*Message)(a).append(p)
	return len(p), nil
}

func (m *Message) append(p []byte) {
	m.size += int64(len(p))
	m.data.append(p)
}
