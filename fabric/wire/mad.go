package wire

import (
	"cmp"
	"encoding/binary"
)

var be = binary.BigEndian

const mask24 = 1<<24 - 1

// Sizes within a MAD, in bytes.
const (
	MADSize       = 256
	MADHeaderSize = 24
)

// BaseVersion is the only version of the MAD format that InfiniBand has.
const BaseVersion = 1

// MAD is a management datagram as it is on the wire. Its methods read and write the common header in place.
type MAD [MADSize]byte

// TID is a transaction ID, which ties a response to its request.
type TID uint64

// NewTID joins the two halves of a transaction ID.
func NewTID(high, low uint32) TID { return TID(high)<<32 | TID(low) }

// High returns the half by which Linux routes a response to its agent.
func (t TID) High() uint32 { return uint32(t >> 32) }

// Low returns the half that the agent chooses.
func (t TID) Low() uint32 { return uint32(t) }

// MADStatus is the status field of the common header.
type MADStatus uint16

// Reasons for which a request is refused.
const (
	StatusBusy                 MADStatus = 0x0001
	StatusBadVersion           MADStatus = 0x0004
	StatusUnsupportedMethod    MADStatus = 0x0008
	StatusUnsupportedAttribute MADStatus = 0x000c
	StatusInvalidField         MADStatus = 0x001c
)

// MADHeader is the header that every MAD starts with.
type MADHeader struct {
	BaseVersion   uint8
	Class         Class
	ClassVersion  uint8
	Method        Method
	Status        MADStatus
	ClassSpecific uint16
	TID           TID
	Attribute     Attribute
	Modifier      uint32
}

// NewMAD returns a MAD that has a header and is otherwise zeros. A version left 0 is the one in present use.
func NewMAD(h MADHeader) (m MAD) {
	h.BaseVersion, h.ClassVersion = cmp.Or(h.BaseVersion, BaseVersion), cmp.Or(h.ClassVersion, h.Class.Version())
	m.SetHeader(h)
	return m
}

// Header returns the whole common header.
func (m *MAD) Header() MADHeader {
	return MADHeader{m.BaseVersion(), m.Class(), m.ClassVersion(), m.Method(), m.Status(), be.Uint16(m[6:]), m.TID(), m.Attribute(), m.Modifier()}
}

// SetHeader writes the whole common header.
func (m *MAD) SetHeader(h MADHeader) {
	m[0], m[1], m[2], m[3] = h.BaseVersion, byte(h.Class), h.ClassVersion, byte(h.Method)
	m.SetStatus(h.Status)
	be.PutUint16(m[6:], h.ClassSpecific)
	m.SetTID(h.TID)
	be.PutUint16(m[16:], uint16(h.Attribute))
	be.PutUint32(m[20:], h.Modifier)
}

// BaseVersion returns the version of the MAD format.
func (m *MAD) BaseVersion() uint8 { return m[0] }

// Class returns the management class.
func (m *MAD) Class() Class { return Class(m[1]) }

// ClassVersion returns the version of the class.
func (m *MAD) ClassVersion() uint8 { return m[2] }

// Method returns the method, with its response bit.
func (m *MAD) Method() Method { return Method(m[3]) }

// SetMethod writes the method.
func (m *MAD) SetMethod(method Method) { m[3] = byte(method) }

// Status returns the status field, which in a directed-route SMP includes [StatusReturning].
func (m *MAD) Status() MADStatus { return MADStatus(be.Uint16(m[4:])) }

// SetStatus writes the status field.
func (m *MAD) SetStatus(status MADStatus) { be.PutUint16(m[4:], uint16(status)) }

// TID returns the transaction ID.
func (m *MAD) TID() TID { return TID(be.Uint64(m[8:])) }

// SetTID writes the transaction ID.
func (m *MAD) SetTID(tid TID) { be.PutUint64(m[8:], uint64(tid)) }

// Attribute returns the attribute ID.
func (m *MAD) Attribute() Attribute { return Attribute(be.Uint16(m[16:])) }

// Modifier returns the attribute modifier.
func (m *MAD) Modifier() uint32 { return be.Uint32(m[20:]) }

// IsResponse reports whether the MAD answers another. Baseboard management marks that in the modifier.
func (m *MAD) IsResponse() bool {
	return m.Method()&ResponseBit != 0 || m.Method() == MethodTrapRepress || m.Class() == ClassBaseboard && m.Modifier()&1 != 0
}

// OUI is a vendor's 24-bit identifier.
type OUI uint32

// OpenFabricsOUI is the OUI that the OpenFabrics tools use.
const OpenFabricsOUI OUI = 0x001405

// OUI returns the vendor of a MAD whose class [Class.HasOUI].
func (m *MAD) OUI() OUI { return OUI(be.Uint32(m[36:]) & mask24) }

// SetOUI writes the vendor.
func (m *MAD) SetOUI(oui OUI) { be.PutUint32(m[36:], uint32(oui)&mask24) }
