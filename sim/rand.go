package sim

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// Seed decides every random draw of a run.
type Seed uint64

// Rand is a stream of random numbers, drawn from a PCG with integer arithmetic alone.
type Rand struct {
	pcg rand.PCG
}

// NewRand returns the stream that a seed and a name, given in parts, stand for.
// Streams are independent, so adding a node or a fault leaves the draws of the others alone.
func NewRand(seed Seed, name ...string) *Rand {
	key := binary.BigEndian.AppendUint64(nil, uint64(seed))
	for _, part := range name {
		key = append(binary.AppendUvarint(key, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(key)
	var r Rand
	r.pcg.Seed(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]))
	return &r
}

// Uint64 draws 64 random bits.
func (r *Rand) Uint64() uint64 { return r.pcg.Uint64() }

// Below draws a number from 0 to n-1, each equally likely. N must not be 0.
func (r *Rand) Below(n uint64) uint64 {
	// Lemire's method: scale by multiplying, and reject the few draws that would favour some results.
	for {
		scaled, fraction := bits.Mul64(r.Uint64(), n)
		if fraction >= n || fraction >= -n%n {
			return scaled
		}
	}
}

// Hit draws whether something of the given chance happens.
func (r *Rand) Hit(c Chance) bool { return r.Below(uint64(Certain)) < uint64(c) }

// Chance is a probability, in parts of [Certain].
type Chance uint64

// Certain is a power of ten, so that the rates that people write are exact.
const (
	Certain Chance = 1e18
	Percent        = Certain / 100
)

// InAnyOf returns the chance of at least one hit in so many independent tries.
func (c Chance) InAnyOf(tries int) Chance {
	none := Certain
	for miss := Certain - c; tries > 0; tries >>= 1 {
		if tries&1 == 1 {
			none = none.and(miss)
		}
		miss = miss.and(miss)
	}
	return Certain - none
}

func (c Chance) and(other Chance) Chance {
	high, low := bits.Mul64(uint64(c), uint64(other))
	both, _ := bits.Div64(high, low, uint64(Certain))
	return Chance(both)
}
