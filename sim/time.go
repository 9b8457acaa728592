package sim

import (
	"math"
	"strconv"
	"strings"
)

// Time is a simulated instant, in picoseconds since power-on.
type Time int64

// Duration is a span of simulated time, in picoseconds. The longest is about 106 days.
type Duration int64

// Units of simulated time.
const (
	Picosecond  Duration = 1
	Nanosecond           = 1000 * Picosecond
	Microsecond          = 1000 * Nanosecond
	Millisecond          = 1000 * Microsecond
	Second               = 1000 * Millisecond
	Minute               = 60 * Second
	Hour                 = 60 * Minute
)

// Never is later than every event.
const Never Time = math.MaxInt64

// Add returns the time d after t, or [Never] if the clock does not reach that far.
func (t Time) Add(d Duration) Time {
	sum := t + Time(d)
	if d > 0 && sum < t {
		return Never
	}
	return sum
}

// Sub returns the duration from earlier to t.
func (t Time) Sub(earlier Time) Duration { return Duration(t - earlier) }

// String gives the exact time since power-on.
func (t Time) String() string { return Duration(t).String() }

// Seconds converts d for statistics. Model code stays with integers.
func (d Duration) Seconds() float64 { return float64(d) / float64(Second) }

// String gives d exactly, in the largest unit up to seconds that it fills: "2.5us".
func (d Duration) String() string {
	sign, size := "", uint64(d)
	switch {
	case d == 0:
		return "0s"
	case d < 0:
		sign, size = "-", -size
	}
	names := [...]string{"ps", "ns", "us", "ms", "s"}
	unit, scale := 0, uint64(1)
	for unit < len(names)-1 && size/scale >= 1000 {
		unit, scale = unit+1, scale*1000
	}
	text := sign + strconv.FormatUint(size/scale, 10)
	if rest := size % scale; rest != 0 {
		text += "." + strings.TrimRight(strconv.FormatUint(scale+rest, 10)[1:], "0")
	}
	return text + names[unit]
}
