package wire

// The numbers of generic traps. A subnet manager raises the first four, and SMAs the rest. None reports a changed P_Key table.
const (
	TrapPortInService    = 64
	TrapPortOutOfService = 65
	TrapGroupCreated     = 66
	TrapGroupDeleted     = 67
	TrapLinkState        = 128
	TrapLocalChange      = 144
	TrapBadMKey          = 256
	TrapBadPKey          = 257
	TrapBadQKey          = 258
	TrapSwitchBadPKey    = 259
)

// TrapNumber returns the number of the generic Notice that an SMP or an SA Report carries, if it does.
func (m *MAD) TrapNumber() (number uint16, ok bool) {
	var notice []byte
	switch {
	case m.Attribute() != AttrNotice:
		return 0, false
	case m.Class().IsSubn():
		notice = m.SMPData()[:]
	case m.Class() == ClassSA:
		notice = m.SAData()
	default:
		return 0, false
	}
	const generic = 0x80
	return be.Uint16(notice[4:]), notice[0]&generic != 0
}
