// Package unit reads and writes quantities as scenarios spell them: 250ns, 64MiB, 97Gb/s, 0.1%.
// A quantity is a whole number of its unit's smallest step, so reading and comparing are exact.
package unit

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/sim"
)

// Unit is a kind of quantity, with the suffixes that it is written in.
type Unit struct {
	// Name completes "expected ...".
	Name    string
	example string
	step    string  // What a quantity must be a whole number of.
	scales  []scale // Those that are written, smallest first.
	aliases []scale // Those that are only read.
	base    int64   // Steps in the unit that programs are given: a second, a byte.
}

type scale struct {
	suffix string
	steps  int64
}

// WholeRatio is 100% as a [Ratio].
const WholeRatio = 1e8

// The units.
var (
	Count = &Unit{Name: "a whole number", example: "64", scales: []scale{{"", 1}}, base: 1}
	Time  = &Unit{
		Name: "a time", example: "2us", step: "picoseconds", base: int64(sim.Second),
		scales: []scale{{"ps", 1}, {"ns", 1e3}, {"us", 1e6}, {"ms", 1e9}, {"s", 1e12}},
		// The micro sign and the Greek letter look alike, and keyboards give either.
		aliases: []scale{{"min", int64(sim.Minute)}, {"h", int64(sim.Hour)}, {"\u00b5s", 1e6}, {"\u03bcs", 1e6}},
	}
	Size = &Unit{
		Name: "a size", example: "64MiB", step: "bytes", base: 1,
		scales: []scale{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}},
	}
	BitRate = &Unit{
		Name: "a data rate", example: "97Gb/s", step: "bits per second", base: 1,
		scales:  []scale{{"b/s", 1}, {"kb/s", 1e3}, {"Mb/s", 1e6}, {"Gb/s", 1e9}, {"Tb/s", 1e12}},
		aliases: []scale{{"B/s", 8}, {"GB/s", 8e9}, {"KiB/s", 8 << 10}, {"MiB/s", 8 << 20}, {"GiB/s", 8 << 30}},
	}
	Frequency = &Unit{
		Name: "a number per second", example: "12.5M/s", step: "events per second", base: 1,
		scales: []scale{{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}, {"G/s", 1e9}}, aliases: []scale{{"", 1}},
	}
	// Chance and Probability count in [sim.Chance]. Only the latter may be a bare number, as error rates are.
	Chance = &Unit{
		Name: "a percentage", example: "0.1%", step: "parts in 10^18", base: int64(sim.Certain),
		scales: []scale{{"%", int64(sim.Percent)}},
	}
	Probability = &Unit{
		Name: "a probability", example: "1e-9", step: Chance.step, base: Chance.base,
		scales: []scale{{"", int64(sim.Certain)}}, aliases: Chance.scales,
	}
	// Ratio is a percentage that may be far above 100%.
	Ratio = &Unit{
		Name: "a percentage", example: "90%", step: "millionths of a percent", base: WholeRatio,
		scales: []scale{{"%", WholeRatio / 100}},
	}
)

// Format writes n exactly, so that [Unit.Parse] gives it back.
func (u *Unit) Format(n int64) string {
	s := u.scaleFor(n)
	for u == Size && n%s.steps != 0 { // Fractions of a binary multiple are unreadable.
		s = u.scaleFor(s.steps - 1)
	}
	const mostDecimals = 18
	number := big.NewRat(n, s.steps).FloatString(mostDecimals)
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".") + s.suffix
}

// Round writes n for a table: times and rates to four figures, the rest exactly.
func (u *Unit) Round(n int64) string {
	if u == Count || u == Size {
		return u.Format(n)
	}
	s := u.scaleFor(n)
	return strconv.FormatFloat(ToFigures(float64(n)/float64(s.steps), 4), 'f', -1, 64) + s.suffix
}

// ToFigures rounds a number to so many significant figures.
func ToFigures(x float64, figures int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', figures, 64), 64) // It reads what it has just written.
	return rounded
}

// Counted gives a number with its noun, as in "3 ports".
func Counted(n int, noun string) string { return strconv.Itoa(n) + " " + Inflect(noun, n) }

// Inflect returns a regular noun in the form that follows a number: "switch" after 1, and "switches" after any other.
func Inflect(noun string, n int) string {
	switch {
	case n == 1:
		return noun
	case strings.HasSuffix(noun, "ch"):
		return noun + "es"
	}
	return noun + "s"
}

// Base converts n to seconds, bytes or bits per second.
func (u *Unit) Base(n int64) float64 { return float64(n) / float64(u.base) }

// scaleFor returns the largest scale that n fills.
func (u *Unit) scaleFor(n int64) scale {
	for _, s := range slices.Backward(u.scales) {
		if n/s.steps != 0 || n == 0 && s.steps == u.base {
			return s
		}
	}
	return u.scales[0]
}

// FromBase is the inverse of [Unit.Base], to the nearest step.
func (u *Unit) FromBase(value float64) int64 { return int64(math.Round(value * float64(u.base))) }

// Symbol returns the suffix of the unit that programs are given: "s", "B", or "" for a count.
func (u *Unit) Symbol() string { return u.scaleFor(0).suffix }

// BySymbol returns the unit of a metric that has a symbol.
func BySymbol(symbol string) (*Unit, bool) {
	for _, u := range []*Unit{Count, Time, Size, BitRate, Frequency} {
		if u.Symbol() == symbol {
			return u, true
		}
	}
	return nil, false
}
