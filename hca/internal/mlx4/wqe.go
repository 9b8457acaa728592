package mlx4

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
)

// Sizes in bytes.
const (
	Unit       = 16 // A WQE's size is counted in these. It is also the size of every segment but the datagram and inline ones.
	Chunk      = 64 // What the adapter prefetches and the processor combines.
	MaxWQESize = 63 * Unit

	datagramSize     = 48
	inlineHeaderSize = 4
)

// Opcode is the operation of a send WQE.
type Opcode uint8

// The opcodes.
const (
	Write          Opcode = 0x08
	WriteImmediate Opcode = 0x09
	Send           Opcode = 0x0a
	SendImmediate  Opcode = 0x0b
	Read           Opcode = 0x10
	CompareSwap    Opcode = 0x11
	FetchAdd       Opcode = 0x12
)

// IsSend reports whether the operation consumes a receive buffer for its payload, and so names no remote memory.
func (o Opcode) IsSend() bool { return o == Send || o == SendImmediate }

// IsAtomic reports whether the operation is one of the two atomics.
func (o Opcode) IsAtomic() bool { return o == CompareSwap || o == FetchAdd }

// Fetches reports whether the operation brings data back.
func (o Opcode) Fetches() bool { return o == Read || o.IsAtomic() }

// RunsOn reports whether a transport has the operation.
func (o Opcode) RunsOn(transport wire.Transport) bool {
	switch {
	case o == Write || o == WriteImmediate:
		return transport != wire.UD
	case o.Fetches():
		return transport == wire.RC
	}
	return o.IsSend()
}

// HeaderSize returns the bytes before the payload segments in a WQE of this operation.
func (o Opcode) HeaderSize(transport wire.Transport) int {
	switch {
	case transport == wire.UD:
		return Unit + datagramSize
	case o.IsSend():
		return Unit
	case o.IsAtomic():
		return 3 * Unit
	}
	return 2 * Unit
}

// Flags is the third word of a control segment.
type Flags uint32

// The flags. The last is only in the MLX segment of QP0 and QP1.
const (
	Solicited Flags = 0x02
	Signaled  Flags = 0x0c
	VL15      Flags = 1 << 17
)

// SL returns the service level in an MLX segment.
func (f Flags) SL() wire.SL { return wire.SL(f >> 8 & 0xf) }

// Control is the segment that starts a send WQE.
type Control struct {
	Opcode    Opcode
	Fence     bool
	Flags     Flags
	Immediate uint32
}

// MLXControl returns the segment that takes the control segment's place on QP0 and QP1. It asks for a CQE.
func MLXControl(lrh wire.LRH) Control {
	flags := Signaled | Flags(lrh.SL)<<8
	if lrh.VL == wire.VL15 {
		flags |= VL15
	}
	return Control{Opcode: Send, Flags: flags, Immediate: uint32(lrh.DLID) << 16}
}

// Datagram is the segment that addresses a UD send.
type Datagram struct {
	// To leads to the peer. Its P_Key index is not used, since a datagram has its QP's.
	// If it has a GRH, the source of that is the entry GIDIndex of the port's GID table.
	To         mad.Address
	PD         uint32
	QKey       wire.QKey
	GIDIndex   uint8
	StaticRate attr.PathRate
}

// staticRateOffset is what mlx4 adds to the code of a static rate, unless that is 0.
const staticRateOffset = 5

// Segment is a piece of a payload: a range of registered memory, or bytes within the WQE.
type Segment struct {
	Address uint64
	Key     uint32
	Length  uint32
	Inline  bool // The bytes are within the WQE: see [Segments.InlineBytes].
}

const (
	sizeMask  = 0x3f
	fenceBit  = 0x40
	globalBit = 0x80 // It is beside the path bits, in an address vector and in a CQE.
	inlineBit = 1 << 31
	mask24    = 1<<24 - 1
)

// WQE is a view of a send work queue element, at least a [Chunk] long. Its methods are safe whatever the bytes are.
type WQE []byte

// Size returns the WQE's size in bytes.
func (w WQE) Size() int { return int(w[7]&sizeMask) * Unit }

// Control returns the first segment.
func (w WQE) Control() Control {
	return Control{Opcode(w[3] & 0x1f), w[7]&fenceBit != 0, Flags(be.Uint32(w[8:])), be.Uint32(w[12:])}
}

// Datagram returns the second segment of a UD send, without what [WQE.GlobalRoute] returns.
func (w WQE) Datagram() Datagram {
	s := w[Unit : Unit+datagramSize]
	return Datagram{
		To: mad.Address{
			LID: wire.LID(be.Uint16(s[6:])), QP: wire.QPN(be.Uint32(s[32:]) & mask24), SL: wire.SL(s[12] >> 4),
			PathBits: s[5] & 0x7f, Port: wire.PortNum(s[0]),
		},
		PD: be.Uint32(s) & mask24, QKey: wire.QKey(be.Uint32(s[36:])), StaticRate: attr.PathRate(max(s[10], staticRateOffset) - staticRateOffset),
	}
}

// IsGlobal reports whether a UD send asks for a GRH.
func (w WQE) IsGlobal() bool { return w[Unit+5]&globalBit != 0 }

// GlobalRoute returns the GRH of a UD send that asks for one. Its source is given as an index in the port's GID table.
func (w WQE) GlobalRoute() (route wire.GRH, gidIndex uint8) {
	s := w[Unit : Unit+datagramSize]
	word := be.Uint32(s[12:])
	return wire.GRH{TrafficClass: uint8(word >> 20), FlowLabel: word & wire.MaxFlowLabel, HopLimit: s[11], DGID: wire.GID(s[16:32])}, s[9]
}

// Remote returns the second segment of a write, read or atomic.
func (w WQE) Remote() (address uint64, key wire.RKey) {
	return be.Uint64(w[Unit:]), wire.RKey(be.Uint32(w[Unit+8:]))
}

// Atomic returns the third segment of an atomic.
func (w WQE) Atomic() wire.Atomic {
	return wire.Atomic{Data: be.Uint64(w[2*Unit:]), Compare: be.Uint64(w[2*Unit+8:])}
}

// Payload returns the segments after so many bytes of others. There are none if the WQE's size is wrong.
func (w WQE) Payload(header int) Segments { return w.segments(header, w.Size()) }

// MLXHeaders returns the packet headers that software built for QP0 or QP1, and the segments between them and the
// placeholder of the ICRC. Headers with a GRH do not fit the first chunk, so a second inline segment has the rest of them.
func (w WQE) MLXHeaders() (headers []byte, payload Segments) {
	const start, second = Unit + inlineHeaderSize, Chunk + inlineHeaderSize
	end := start + wire.DatagramHeaderSize
	headers = w[start:end]
	if wire.IsGlobal(headers) && len(w) > Chunk {
		end = second + wire.GlobalHeaderSize - (Chunk - start)
		headers = slices.Concat(w[start:Chunk], w[second:end])
	}
	return headers, w.segments(align(end, Unit), w.Size()-Unit)
}

func (w WQE) segments(start, end int) Segments {
	if start > end || end > len(w) {
		return nil
	}
	return Segments(w[start:end])
}

// Segments is a view of a list of data and inline segments. Its length is a multiple of [Unit].
type Segments []byte

// Next returns the first segment and the rest of the list. It fails if the list is empty, or ends within that segment.
func (s Segments) Next() (first Segment, rest Segments, ok bool) {
	if len(s) == 0 {
		return first, nil, false
	}
	word := be.Uint32(s)
	if word&inlineBit == 0 {
		return Segment{Length: word, Key: be.Uint32(s[4:]), Address: be.Uint64(s[8:])}, s[Unit:], true
	}
	length := word &^ inlineBit
	if length > uint32(len(s)-inlineHeaderSize) {
		return first, nil, false
	}
	end := inlineHeaderSize + int(length)
	return Segment{Length: length, Inline: true}, s[align(end, Unit):], true
}

// InlineBytes returns what follows the header of the list's first segment, which is inline.
func (s Segments) InlineBytes() []byte { return s[inlineHeaderSize:] }

// Length returns how many bytes the list covers, as far as it is well formed.
func (s Segments) Length() (total uint64) {
	for first, rest, ok := s.Next(); ok; first, rest, ok = rest.Next() {
		total += uint64(first.Length)
	}
	return total
}

func (s Segment) put(b []byte) {
	be.PutUint32(b, s.Length)
	be.PutUint32(b[4:], s.Key)
	be.PutUint64(b[8:], s.Address)
}
