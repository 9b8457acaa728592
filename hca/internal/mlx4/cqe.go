package mlx4

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

// CQESize is the size of a completion queue entry in bytes.
const CQESize = 32

// The opcodes of a receive's CQE. A send's has the opcode of its WQE.
const (
	ReceivedWriteImmediate Opcode = 0
	ReceivedSend           Opcode = 1
	ReceivedSendImmediate  Opcode = 2

	errorOpcode = 0x1e
	sendSideBit = 0x40
)

// Syndrome says why a request failed, or is 0.
type Syndrome uint8

// The syndromes.
const (
	LocalLength          Syndrome = 0x01
	LocalQPOperation     Syndrome = 0x02
	LocalProtection      Syndrome = 0x04
	Flushed              Syndrome = 0x05
	RemoteInvalidRequest Syndrome = 0x12
	RemoteAccess         Syndrome = 0x13
	RemoteOperation      Syndrome = 0x14
	RetriesSpent         Syndrome = 0x15
	RNRRetriesSpent      Syndrome = 0x16
)

// CQE is a completion queue entry.
type CQE struct {
	From      mad.Address // Of a receive: the sender's LID and, on UD, its QP; the SL; the local path bits.
	QP        wire.QPN
	Immediate uint32 // On QP1, the index of the P_Key that admitted the packet.
	Bytes     uint32
	WQE       uint16 // The low bits of the request's index, or its slot in a shared receive queue.
	HasGRH    bool   // A datagram came with a GRH, which is at the start of its buffer.
	SendSide  bool
	Opcode    Opcode
	Syndrome  Syndrome
}

// Encode writes the entry's bytes, all but the owner bit: see [Ring.WriteCQE].
func (c *CQE) Encode(b *[CQESize]byte) {
	*b = [CQESize]byte{}
	be.PutUint32(b[0:], uint32(c.QP))
	be.PutUint32(b[4:], c.Immediate)
	be.PutUint32(b[8:], uint32(c.From.PathBits)<<24|uint32(c.From.QP))
	if c.HasGRH {
		b[8] |= globalBit
	}
	b[12] = uint8(c.From.SL) << 4
	be.PutUint16(b[14:], uint16(c.From.LID))
	be.PutUint32(b[20:], c.Bytes)
	be.PutUint16(b[24:], c.WQE)
	b[31] = uint8(c.Opcode)
	if c.Syndrome != 0 {
		b[27], b[31] = uint8(c.Syndrome), errorOpcode
	}
	if c.SendSide {
		b[31] |= sendSideBit
	}
}

// Decode reads an entry's bytes.
func (c *CQE) Decode(b *[CQESize]byte) {
	from := &c.From
	from.LID, from.QP, from.SL, from.PathBits = wire.LID(be.Uint16(b[14:])), wire.QPN(be.Uint32(b[8:])&mask24), wire.SL(b[12]>>4), b[8]&0x7f
	c.QP, c.Immediate, c.Bytes, c.WQE = wire.QPN(be.Uint32(b[0:])&mask24), be.Uint32(b[4:]), be.Uint32(b[20:]), be.Uint16(b[24:])
	c.HasGRH, c.SendSide, c.Opcode, c.Syndrome = b[8]&globalBit != 0, b[31]&sendSideBit != 0, Opcode(b[31]&0x1f), Syndrome(b[27])
}
