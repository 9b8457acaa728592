package wire

// SLSet has a bit for each service level.
type SLSet uint16

// AllSLs has every service level.
const AllSLs = ^SLSet(0)

// Has reports whether a service level is in the set.
func (s SLSet) Has(sl SL) bool { return s>>(sl&15)&1 != 0 }

// With returns the set with one more service level.
func (s SLSet) With(sl SL) SLSet { return s | 1<<(sl&15) }

// MayAdapt reports whether adaptive routing can apply to the opcode: RC's writes, its reads and their responses, and plain ACKs and NAKs.
func (o Opcode) MayAdapt() bool { return o >= RC.Opcode(WriteFirst) && o <= RC.Opcode(Acknowledge) }
