package wire

// SAHeader is the class header of subnet administration. It follows the RMPP header.
type SAHeader struct {
	SMKey uint64
	// AttributeOffset is the distance from one record of a table to the next, in 8-byte words.
	AttributeOffset uint16
	// ComponentMask has a bit for each field of the record that a query fixes.
	ComponentMask uint64
}

// SA reads the SA header.
func (m *MAD) SA() SAHeader {
	return SAHeader{SMKey: be.Uint64(m[36:]), AttributeOffset: be.Uint16(m[44:]), ComponentMask: be.Uint64(m[48:])}
}

// SetSA writes the SA header.
func (m *MAD) SetSA(h SAHeader) {
	be.PutUint64(m[36:], h.SMKey)
	be.PutUint16(m[44:], h.AttributeOffset)
	be.PutUint64(m[48:], h.ComponentMask)
}

// Reasons for which the SA refuses a request.
const (
	StatusNoResources            MADStatus = 0x0100
	StatusRequestInvalid         MADStatus = 0x0200
	StatusNoRecords              MADStatus = 0x0300
	StatusTooManyRecords         MADStatus = 0x0400
	StatusInvalidGID             MADStatus = 0x0500
	StatusInsufficientComponents MADStatus = 0x0600
)

// SAData returns the room for records in a MAD of the SA, in place.
func (m *MAD) SAData() []byte { return m[ClassSA.DataOffset():] }
