package wire

// SL is a service level, 0 to 15. A packet keeps it from end to end.
type SL uint8

// VL is a virtual lane, 0 to 15. Each link chooses one for a packet by its SL.
type VL uint8

// VL15 carries subnet management, without flow control. Mapping an SL to it discards that SL.
const VL15 VL = 15

// SLToVL maps each service level to a lane. The zero value sends everything on VL 0.
type SLToVL [16]VL

// VLWeight is an entry of an arbitration table: a turn of so many 64-byte blocks. A weight of 0 skips the entry.
type VLWeight struct {
	VL     VL
	Weight uint8
}

// VLArbitration says how a port shares its link among the data lanes.
type VLArbitration struct {
	High, Low []VLWeight
	// HighLimit times 4096 bytes may go from the high table before the low one has a chance.
	// 0 allows one packet, and [NoHighLimit] any number.
	HighLimit uint8
}

// Bounds of a [VLArbitration].
const (
	NoHighLimit           = 255
	MaxArbitrationEntries = 64
)

// DefaultVLArbitration returns OpenSM's default tables: VL 0 has high priority, and the rest share equally.
func DefaultVLArbitration() VLArbitration {
	const weight = 4
	tables := VLArbitration{High: []VLWeight{{0, weight}}}
	for vl := VL(1); vl < VL15; vl++ {
		tables.Low = append(tables.Low, VLWeight{vl, weight})
	}
	return tables
}
