package fabric

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Packet is a packet's header fields, and a payload that need not have bytes behind it.
// It belongs to the node that made or received it, until that node sends, consumes or drops it.
type Packet struct {
	// All that a switch reads is in the first cache line: these fields, the LRH and the start of the BTH.
	next    *Packet
	readyAt sim.Time
	buffer  *receiveLane // The one that it is on its way to, or has come into.
	index   packetIndex
	flags   packetFlags
	size    uint16 // On the wire.
	length  uint16 // Of the payload.
	epoch   linkEpoch
	credits uint8 // The blocks that it takes in a buffer. On VL 15 it takes none.
	inPort  wire.PortNum
	tag     uint32

	// A sender sets DETH.SourceQP whatever the transport, so that observers can tell whose packet it is.
	// It sets LRH.VL to 15 for subnet management; otherwise each port chooses the lane.
	wire.Headers

	stamp sim.Time
	provenance
	bytes []byte // Stays with the packet in the pool.
	claim *bufferClaim
	_     [8]byte // Makes it three whole cache lines.
}

// provenance says where a packet came from, and what has happened to it on its way.
type provenance struct {
	origin topo.NodeIndex
	serial uint32
	branch Branch
	fault  faultNumber // The last that acted on it.
}

// Identity is what makes two packets the same one to observers and faults.
type Identity struct {
	provenance
	isCopy bool
}

// Continue makes a new packet the continuation of one that [Port.ConsumeInTransit] has ended.
// When it leaves, observers and faults see a Forward event.
func (p *Packet) Continue(identity Identity) {
	p.provenance = identity.provenance
	p.flags |= continued
	if identity.isCopy {
		p.flags |= duplicated
	}
}

type packetFlags uint32

const (
	isData packetFlags = 1 << iota // It has a payload that is not a MAD.
	allocated
	hasBytes    // Otherwise the payload is zeros.
	unsent      // It is queued at the node that made it.
	buffered    // It takes up room in the buffer of inPort.
	onVL15      // It travels on the lane of subnet management, which has no flow control.
	loopsBack   // It is for the port that sends it.
	unmapped    // Its SL has no lane.
	corrupted   // A bit is flipped.
	markedBad   // A switch has noticed that, and ended it with a bad-packet delimiter.
	duplicated  // It is a fault's copy.
	continued   // It carries on a packet that this node has consumed in transit.
	requeued    // A fault held it back at this port, and observers have seen it leave already.
	isMulticast // It is on a data lane, and its DLID is a group's.
	sharesRoom  // It is one of a switch's copies of a multicast packet, which have one claim in place of the flag buffered.
	detailed    // Each port that it passes counts it by SL and VL: see [Fabric.CountDetails].
)

var zeros [wire.MaxPayload]byte

// Stamp returns the time that the sender has noted in the packet. Like the tag, it is not on the wire.
func (p *Packet) Stamp() sim.Time { return p.stamp }

// SetStamp sets what [Packet.Stamp] returns.
func (p *Packet) SetStamp(at sim.Time) { p.stamp = at }

// Tag returns the word that the sender has noted in the packet.
func (p *Packet) Tag() uint32 { return p.tag }

// SetTag sets what [Packet.Tag] returns.
func (p *Packet) SetTag(tag uint32) { p.tag = tag }

// Len returns the size of the payload.
func (p *Packet) Len() int { return int(p.length) }

// SetLen gives the packet a payload of so many zeros, which costs no memory.
func (p *Packet) SetLen(length int) {
	if length < 0 || length > wire.MaxPayload {
		sim.Broken("a packet was given a payload of %d bytes", length)
	}
	p.length = uint16(length)
	p.flags &^= hasBytes
}

// Fill gives the packet a payload of real bytes, and returns them for the caller to write, every one.
func (p *Packet) Fill(length int) []byte {
	p.SetLen(length)
	p.flags |= hasBytes
	p.bytes = slices.Grow(p.bytes[:0], length)[:length]
	return p.bytes
}

// carriesBytes reports whether the payload was made by [Packet.Fill].
func (p *Packet) carriesBytes() bool { return p.flags&hasBytes != 0 }

// Payload returns the payload, which must not be changed or kept.
func (p *Packet) Payload() []byte {
	if p.carriesBytes() {
		return p.bytes
	}
	return zeros[:p.length]
}

// MAD returns the payload of a datagram for QP0 or QP1 that has a MAD's size, and otherwise nil.
func (p *Packet) MAD() *wire.MAD {
	if !p.carriesBytes() || p.Len() != len(wire.MAD{}) || p.BTH.DestQP > wire.QP1 || p.BTH.Opcode.Transport() != wire.UD {
		return nil
	}
	return (*wire.MAD)(p.bytes)
}

// Size returns the bytes that a packet which has been sent takes on the wire, from LRH to VCRC.
func (p *Packet) Size() int { return int(p.size) }

// Origin returns the node that made a packet which has been sent.
func (p *Packet) Origin() topo.NodeIndex { return p.origin }

// InPort returns the port by which a packet came into the node that has it.
func (p *Packet) InPort() wire.PortNum { return p.inPort }

// PacketID tells a packet from the others that are under way. Copies, whether a fault's or a switch's, have that of their original.
type PacketID uint64

// ID returns the identifier of a packet that has been sent. It is the same at every hop.
func (p *Packet) ID() PacketID { return PacketID(p.origin)<<32 | PacketID(p.serial) }

// isCorrupted reports whether a fault has flipped one of the packet's bits.
func (p *Packet) isCorrupted() bool { return p.flags&corrupted != 0 }

// IsCopy reports whether a fault made the packet by duplicating another.
func (p *Packet) IsCopy() bool { return p.flags&duplicated != 0 }

// AppendWire appends the packet's bytes from LRH to VCRC. If it is corrupted, the CRCs do not fit them.
func (p *Packet) AppendWire(dst []byte) []byte {
	dst = p.Append(dst, p.Payload())
	if p.isCorrupted() {
		// The flipped bit is in the payload, or failing that in the ICRC.
		const crcs = 6
		padded := p.PacketSize(p.Len()) - p.PacketSize(0)
		bit := uint64(Digest(0).with(uint64(p.ID()))) % uint64(8*max(p.Len(), 1))
		dst[len(dst)-crcs-padded+int(bit/8)] ^= 1 << (bit % 8)
	}
	return dst
}

// Credits count blocks of 64 bytes, of which a port can offer 2048 on a lane.
const (
	blockSize = 64
	maxBlocks = 2048
)

type blocks int16

func (p *Packet) blocks() blocks { return blocks(p.credits) }

// chargeFor sets what the packet takes of the buffers on its way, if it starts on a lane.
func (p *Packet) chargeFor(vl wire.VL) {
	p.flags, p.credits = p.flags&^onVL15, uint8((p.size+blockSize-1)/blockSize)
	if vl == wire.VL15 {
		p.flags, p.credits = p.flags|onVL15, 0
	}
}

// dataHops returns what a link crossing adds to [Totals.DataPacketHops].
func (p *Packet) dataHops() uint64 { return uint64(p.flags & isData) }

// copyFrom makes the packet a copy of another, with bytes of its own and no place in a queue.
func (p *Packet) copyFrom(other *Packet) {
	index, bytes := p.index, p.bytes[:0]
	*p = *other
	p.next, p.index, p.bytes = nil, index, bytes
	if other.carriesBytes() {
		p.bytes = append(p.bytes, other.bytes...)
	}
}
