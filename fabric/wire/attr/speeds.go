package attr

import "github.com/ibfab/ibfab/fabric/wire"

// SpeedFields is a set of speeds as PortInfo codes it, spread over the fields that were added as speeds were.
// Each has its slowest speed in bit 0. FDR10 has no place here.
type SpeedFields struct {
	Base uint8 // SDR to QDR.
	Ext  uint8 // FDR to NDR.
	Ext2 uint8 // XDR.
}

// Values of PortInfo's enabled widths and speeds that are not sets. In a Set, "all" stands for what is supported.
const (
	AllWidths     wire.WidthSet = 255
	AllBaseSpeeds uint8         = 15
	NoExtSpeeds   uint8         = 30
	AllExtSpeeds  uint8         = 31
	NoExt2Speeds  uint8         = 6
	AllExt2Speeds uint8         = 7
)

// FieldsOf returns a set as PortInfo codes it.
func FieldsOf(s wire.SpeedSet) SpeedFields {
	return SpeedFields{Base: uint8(s & 7), Ext: uint8(s >> (wire.FDR - 1) & 15), Ext2: uint8(s >> (wire.XDR - 1) & 1)}
}

// Speeds returns the set that the fields code.
func (f SpeedFields) Speeds() wire.SpeedSet {
	if f.Ext == NoExtSpeeds {
		f.Ext = 0
	}
	return wire.SpeedSet(f.Base&7) | wire.SpeedSet(f.Ext&15)<<(wire.FDR-1) | wire.SpeedSet(f.Ext2&1)<<(wire.XDR-1)
}
