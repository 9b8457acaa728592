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
