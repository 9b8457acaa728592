package mlx4

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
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
	QP        wire.QPN
	Immediate uint32 // On QP1, the index of the P_Key that admitted the packet.
	SourceQP  wire.QPN
	Bytes     uint32
	SLID      wire.LID
	WQE       uint16 // The low bits of the request's index.
	PathBits  uint8
	SL        wire.SL
	SendSide  bool
	Opcode    Opcode
	Syndrome  Syndrome
}

// CQRing is the memory of a completion queue, with its consumer and arm records.
type CQRing struct {
	slots
	consumer, arm [4]byte
}

// NewCQRing returns a ring with room for at least so many entries.
func NewCQRing(entries int) CQRing {
	return CQRing{slots: slots{count: Index(powerOfTwo(entries + 1)), stride: CQESize}}
}

// Capacity returns how many entries may wait to be polled.
func (r *CQRing) Capacity() int { return int(r.count - 1) }

// Overruns reports whether entry i would be one too many, going by the consumer record.
func (r *CQRing) Overruns(i Index) bool { return r.Waiting(i) >= r.Capacity() }

// Waiting returns how many of the entries before i have not been polled, going by the consumer record.
func (r *CQRing) Waiting(i Index) int { return int((uint32(i) - be.Uint32(r.consumer[:])) & mask24) }

// Write stores an entry, which lands at the given time.
func (r *CQRing) Write(i Index, c *CQE, at sim.Time) {
	slot := (*[CQESize]byte)(r.touch(i, freshCQE))
	*slot = [CQESize]byte{}
	be.PutUint32(slot[0:], uint32(c.QP))
	be.PutUint32(slot[4:], c.Immediate)
	be.PutUint32(slot[8:], uint32(c.PathBits)<<24|uint32(c.SourceQP))
	slot[12] = uint8(c.SL) << 4
	be.PutUint16(slot[14:], uint16(c.SLID))
	be.PutUint32(slot[20:], c.Bytes)
	be.PutUint16(slot[24:], c.WQE)
	slot[31] = uint8(c.Opcode)
	if c.Syndrome != 0 {
		slot[27], slot[31] = uint8(c.Syndrome), errorOpcode
	}
	if c.SendSide {
		slot[31] |= sendSideBit
	}
	slot[31] |= r.owner(i)
	r.land(i, at)
}

func freshCQE(_ Index, slot []byte) {
	for i := range slot {
		slot[i] = 0xcc
	}
}

// Lands returns when an entry becomes software's, which is never if the adapter has not started to write it.
func (r *CQRing) Lands(i Index) sim.Time {
	slot, landed := r.peek(i)
	if slot == nil || slot[31]&ownerBit != r.owner(i) {
		return sim.Never
	}
	return landed
}

// Read decodes an entry that has landed.
func (r *CQRing) Read(i Index) CQE {
	slot := (*[CQESize]byte)(r.record(i))
	return CQE{
		QP: wire.QPN(be.Uint32(slot[0:]) & mask24), Immediate: be.Uint32(slot[4:]),
		PathBits: slot[8] & 0x7f, SourceQP: wire.QPN(be.Uint32(slot[8:]) & mask24),
		SL: wire.SL(slot[12] >> 4), SLID: wire.LID(be.Uint16(slot[14:])),
		Bytes: be.Uint32(slot[20:]), WQE: be.Uint16(slot[24:]), Syndrome: Syndrome(slot[27]),
		SendSide: slot[31]&sendSideBit != 0, Opcode: Opcode(slot[31] & 0x1f),
	}
}

// Consume stores the count of entries polled in the consumer record.
func (r *CQRing) Consume(polled Index) { be.PutUint32(r.consumer[:], uint32(polled)&mask24) }

// Remove takes a QP's entries out of those that wait from first on, by moving the others up.
// It returns the index of the oldest that is left.
func (r *CQRing) Remove(qp wire.QPN, first Index) Index {
	end := first
	for r.Lands(end) != sim.Never {
		end++
	}
	kept := end
	for i := end; i != first; i-- {
		if c := r.Read(i - 1); c.QP != qp {
			kept--
			r.Write(kept, &c, r.Lands(i-1))
		}
	}
	r.Consume(kept)
	return kept
}
