package wire

// TimeCode is a 5-bit code for a time of 4.096 µs times a power of two.
type TimeCode uint8

// Unlimited and higher codes turn off the limit on a packet's life in a queue or a switch.
const Unlimited TimeCode = 20

// Picoseconds returns the time.
func (t TimeCode) Picoseconds() int64 { return 4_096_000 << (t & 31) }
