package mlx4

import "github.com/ibfab/ibfab/fabric/wire"

// UAR numbers the pages of registers by which software reaches the adapter.
type UAR uint16

// BAR is an address in the adapter's register space: first a page for each UAR, then a BlueFlame page for each.
type BAR uint32

// The register space. Sizes are in bytes.
const (
	UARs     = 1024
	pageSize = 4096

	RegistersPerPage = 8
	// BlueFlameBuffer is half a register. The halves take turns, so that one post is not combined with the next.
	BlueFlameBuffer = pageSize / RegistersPerPage / 2

	SendDoorbell = 0x14
	CQDoorbell   = 0x20
)

// Doorbell returns the address of one of the UAR's doorbells.
func (u UAR) Doorbell(offset BAR) BAR { return BAR(u)*pageSize + offset }

// BlueFlame returns the address of the first half of one of the UAR's BlueFlame registers.
func (u UAR) BlueFlame(register int) BAR {
	return (UARs+BAR(u))*pageSize + BAR(register)*2*BlueFlameBuffer
}

// Decode tells which UAR an address belongs to, where in the page it is, and whether that is the BlueFlame page.
func (a BAR) Decode() (uar UAR, offset BAR, blueFlame bool) {
	return UAR(a / pageSize % UARs), a % pageSize, a/pageSize >= UARs
}

// Doorbell returns what is written to a send doorbell.
func Doorbell(qp wire.QPN) (word [4]byte) {
	be.PutUint32(word[:], uint32(qp)<<8)
	return word
}

// DoorbellQP returns the QP that a send doorbell names.
func DoorbellQP(word []byte) wire.QPN { return wire.QPN(be.Uint32(word) >> 8) }

// Push marks a published WQE with its QP and index, and returns the whole chunks to copy to a BlueFlame buffer.
func (w WQE) Push(qp wire.QPN, i Index) []byte {
	be.PutUint16(w[1:], uint16(i))
	be.PutUint32(w[4:], uint32(qp)<<8|uint32(w[7]))
	return w[:align(w.Size(), Chunk)]
}

// Pushed returns what [WQE.Push] marked the WQE with.
func (w WQE) Pushed() (qp wire.QPN, index uint16) { return DoorbellQP(w[4:]), be.Uint16(w[1:]) }

// ArmCommand says which completions are to raise an event.
type ArmCommand uint8

// The commands.
const (
	ArmSolicited ArmCommand = 1
	ArmAny       ArmCommand = 2
)

// Arm is a request for a completion event.
type Arm struct {
	CQ      uint32
	Command ArmCommand
	// Sequence starts at 1 and rises with each event, in two bits, so that a request overtaken by its event is ignored.
	Sequence uint8
	Polled   Index
}

// Arm stores a request in the CQ's second doorbell record, and returns what is then written to a CQ doorbell.
func (r *CQRing) Arm(a Arm) (doorbell [8]byte) {
	command, polled := uint32(a.Sequence&3)<<28|uint32(a.Command)<<24, uint32(a.Polled)&mask24
	be.PutUint32(r.records[4:], command|polled)
	be.PutUint32(doorbell[:], command|a.CQ)
	be.PutUint32(doorbell[4:], polled)
	return doorbell
}

// DecodeArm reads what was written to a CQ doorbell.
func DecodeArm(doorbell []byte) Arm {
	return Arm{be.Uint32(doorbell) & mask24, ArmCommand(doorbell[0] & 0xf), doorbell[0] >> 4 & 3, Index(be.Uint32(doorbell[4:]))}
}
