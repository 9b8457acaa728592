package wire

import "math/bits"

// WidthSet is a set of widths, as PortInfo codes it.
type WidthSet uint8

// widthsByBit lists the widths in the order of their bits; 2x came last.
var widthsByBit = [...]Width{1, 4, 8, 12, 2}

// WidthsOf returns the set of the given widths.
func WidthsOf(widths ...Width) (set WidthSet) {
	for bit, known := range widthsByBit {
		for _, width := range widths {
			if width == known {
				set |= 1 << bit
			}
		}
	}
	return set
}

// Widest returns the greatest width in the set, or 0 if it is empty.
func (s WidthSet) Widest() (widest Width) {
	for bit, width := range widthsByBit {
		if s>>bit&1 != 0 {
			widest = max(widest, width)
		}
	}
	return widest
}

// SpeedSet is a set of speeds.
type SpeedSet uint16

// SpeedsOf returns the set of the given speeds.
func SpeedsOf(speeds ...Speed) (set SpeedSet) {
	for _, speed := range speeds {
		set |= 1 << speed >> 1
	}
	return set
}

// Has reports whether the speed is in the set.
func (s SpeedSet) Has(speed Speed) bool { return s&SpeedsOf(speed) != 0 }

// Fastest returns the greatest speed in the set, or 0 if it is empty.
func (s SpeedSet) Fastest() Speed { return Speed(bits.Len16(uint16(s))) }

// SpeedFields is a set of speeds as PortInfo codes it, spread over the fields that were added as speeds were.
// Each has its slowest speed in bit 0. FDR10 has no place here.
type SpeedFields struct {
	Base uint8 // SDR to QDR.
	Ext  uint8 // FDR to NDR.
	Ext2 uint8 // XDR.
}

// Values of PortInfo's enabled widths and speeds that are not sets. In a Set, "all" stands for what is supported.
const (
	AllWidths     WidthSet = 255
	AllBaseSpeeds uint8    = 15
	NoExtSpeeds   uint8    = 30
	AllExtSpeeds  uint8    = 31
	NoExt2Speeds  uint8    = 6
	AllExt2Speeds uint8    = 7
)

// Fields returns the set as PortInfo codes it.
func (s SpeedSet) Fields() SpeedFields {
	return SpeedFields{Base: uint8(s & 7), Ext: uint8(s >> (FDR - 1) & 15), Ext2: uint8(s >> (XDR - 1) & 1)}
}

// Speeds returns the set that the fields code.
func (f SpeedFields) Speeds() SpeedSet {
	if f.Ext == NoExtSpeeds {
		f.Ext = 0
	}
	return SpeedSet(f.Base&7) | SpeedSet(f.Ext&15)<<(FDR-1) | SpeedSet(f.Ext2&1)<<(XDR-1)
}
