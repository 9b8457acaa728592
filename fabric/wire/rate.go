package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Width is a link's number of lanes: 1, 2, 4, 8 or 12.
type Width uint8

// Valid reports whether links of this width exist.
func (w Width) Valid() bool { return slices.Contains([]Width{1, 2, 4, 8, 12}, w) }

// Speed is the generation of a link's lanes. Faster ones compare greater.
type Speed uint8

// The speeds.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

var speedNames = []string{SDR: "SDR", DDR: "DDR", QDR: "QDR", FDR10: "FDR10", FDR: "FDR", EDR: "EDR", HDR: "HDR", NDR: "NDR", XDR: "XDR"}

// laneByteTimes holds the time for one data byte on one lane, in thirds of a picosecond, which makes FDR's exact.
// The lanes carry 2, 4, 8, 10, 150/11, 25, 50, 100 and 200 Gb/s once their line coding is taken off.
var laneByteTimes = [...]int64{SDR: 12000, DDR: 6000, QDR: 3000, FDR10: 2400, FDR: 1760, EDR: 960, HDR: 480, NDR: 240, XDR: 120}

func (s Speed) String() string { return nameOr(s, speedNames) }

// LinkRate is a link's width and speed. The zero value means that none is stated.
type LinkRate struct {
	Width Width
	Speed Speed
}

// ParseLinkRate reads a rate as ibnetdiscover prints it, such as "4xEDR", in either case.
func ParseLinkRate(text string) (LinkRate, error) {
	lanes, speed, _ := strings.Cut(strings.ToUpper(text), "X")
	width, err := strconv.ParseUint(lanes, 10, 8)
	rate := LinkRate{Width(width), Speed(max(0, slices.Index(speedNames, strings.TrimSpace(speed))))}
	if err != nil || !rate.Valid() {
		return LinkRate{}, fmt.Errorf("%q is not a link rate; write a width (1, 2, 4, 8 or 12), x and a speed (%s), as in 4xEDR",
			text, strings.Join(speedNames[SDR:], ", "))
	}
	return rate, nil
}

// Valid reports whether links of this rate exist.
func (r LinkRate) Valid() bool { return r.Width.Valid() && r.Speed >= SDR && r.Speed <= XDR }

func (r LinkRate) String() string { return fmt.Sprintf("%dx%s", r.Width, r.Speed) }

// ByteTime returns the time that a data byte takes on a link of a valid rate, as a fraction of picoseconds.
func (r LinkRate) ByteTime() (numerator, denominator int64) {
	return laneByteTimes[r.Speed], 3 * int64(r.Width)
}

// BitsPerSecond returns the data rate, net of line coding and rounded down, or 0 if the rate is not valid.
func (r LinkRate) BitsPerSecond() int64 {
	if !r.Valid() {
		return 0
	}
	numerator, denominator := r.ByteTime()
	return 8e12 * denominator / numerator
}

// FramingBytes returns the symbols that delimit each packet. Only the 8b/10b speeds spend whole bytes on that.
func (r LinkRate) FramingBytes() int {
	if r.Speed <= QDR {
		return 2
	}
	return 0
}
