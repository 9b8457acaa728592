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
