package wire

// SMPDataSize is the room for the attribute in a subnet management packet.
const SMPDataSize = 64

// MaxHops is the most links that a directed route can cross.
const MaxHops = 63

// StatusReturning is the direction bit of a directed-route SMP, set on its way back.
const StatusReturning MADStatus = 0x8000

// MKey guards a port against SMPs from those who do not know it.
type MKey uint64

// MKey returns the key that an SMP presents.
func (m *MAD) MKey() MKey { return MKey(be.Uint64(m[24:])) }

// SetMKey writes the key.
func (m *MAD) SetMKey(key MKey) { be.PutUint64(m[24:], uint64(key)) }

// SMPData returns the attribute of an SMP, in place.
func (m *MAD) SMPData() *[SMPDataSize]byte { return (*[SMPDataSize]byte)(m[64:]) }

// Returning reports whether a directed-route SMP is on its way back.
func (m *MAD) Returning() bool { return m.Status()&StatusReturning != 0 }

// HopPointer returns how far along its route a directed-route SMP is.
func (m *MAD) HopPointer() uint8 { return m[6] }

// SetHopPointer writes the hop pointer.
func (m *MAD) SetHopPointer(hop uint8) { m[6] = hop }

// HopCount returns the length of the directed route.
func (m *MAD) HopCount() uint8 { return m[7] }

// DrSLID returns the LID at which a LID-routed head of the route starts, or [PermissiveLID] if there is none.
func (m *MAD) DrSLID() LID { return LID(be.Uint16(m[32:])) }

// DrDLID returns the LID at which a LID-routed tail of the route ends, or [PermissiveLID] if there is none.
func (m *MAD) DrDLID() LID { return LID(be.Uint16(m[34:])) }

// InitialPath returns the exit ports of a directed route, in place. Entry 0 is unused.
func (m *MAD) InitialPath() *[MaxHops + 1]byte { return (*[MaxHops + 1]byte)(m[128:]) }

// ReturnPath returns the ports by which the SMP entered each node, in place. Entry 0 is unused.
func (m *MAD) ReturnPath() *[MaxHops + 1]byte { return (*[MaxHops + 1]byte)(m[192:]) }

// SetRoute starts a directed route that leaves by the given ports, of which there are at most [MaxHops].
func (m *MAD) SetRoute(drSLID LID, exits []PortNum, drDLID LID) {
	m[6], m[7] = 0, uint8(len(exits))
	be.PutUint16(m[32:], uint16(drSLID))
	be.PutUint16(m[34:], uint16(drDLID))
	for hop, exit := range exits {
		m.InitialPath()[hop+1] = byte(exit)
	}
}
