package wire

// CNP is the opcode of a congestion notification packet. It is a bare BTH that carries a BECN to the QP of any transport.
const CNP Opcode = 0x80

// Attributes of congestion control.
const (
	AttrCongestionInfo              Attribute = 0x0011
	AttrCongestionKeyInfo           Attribute = 0x0012
	AttrCongestionLog               Attribute = 0x0013
	AttrSwitchCongestionSetting     Attribute = 0x0014
	AttrSwitchPortCongestionSetting Attribute = 0x0015
	AttrCACongestionSetting         Attribute = 0x0016
	AttrCongestionControlTable      Attribute = 0x0017
	AttrTimestamp                   Attribute = 0x0018
)

// CCKey guards the congestion control settings of a port.
type CCKey uint64

// CongestionDataSize is the room for any attribute of congestion control but the log.
const CongestionDataSize = 192

// CCKey returns the key of a congestion control MAD.
func (m *MAD) CCKey() CCKey { return CCKey(be.Uint64(m[24:])) }

// SetCCKey writes the key of a congestion control MAD.
func (m *MAD) SetCCKey(key CCKey) { be.PutUint64(m[24:], uint64(key)) }

// CongestionData returns the attribute of a congestion control MAD, in place. The log is longer than the others, and starts earlier.
func (m *MAD) CongestionData() []byte {
	if m.Attribute() == AttrCongestionLog {
		return m[32:]
	}
	return m[MADSize-CongestionDataSize:]
}
