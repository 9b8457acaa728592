package rmpp

import "math/bits"

// A chain's slabs double in size from the first to the largest, so a small message is cheap and nothing is ever moved.
const (
	firstSlab   = 256
	doublings   = 10
	largestSlab = firstSlab << doublings
)

// chain holds bytes in slabs whose sizes are fixed by their places, so any offset is found in constant time.
type chain struct {
	slabs [][]byte
	spare []byte // The unwritten end of the last slab.
}

func slabSize(slab int) int { return firstSlab << min(slab, doublings) }

// from returns the rest of the slab that holds an offset.
func (c *chain) from(offset int64) []byte {
	// With the first slab's size added, each growing slab starts at its own size, and each later one at a multiple.
	at := uint64(offset) + firstSlab
	if at >= largestSlab {
		return c.slabs[doublings-1+at/largestSlab][at%largestSlab:]
	}
	slab := bits.Len64(at/firstSlab) - 1
	return c.slabs[slab][int(at)-slabSize(slab):]
}

// copyTo fills dst from an offset on. The bytes must have been written.
func (c *chain) copyTo(dst []byte, offset int64) {
	for n := 0; n < len(dst); {
		n += copy(dst[n:], c.from(offset+int64(n)))
	}
}

func (c *chain) append(p []byte) {
	for len(p) > 0 {
		if len(c.spare) == 0 {
			c.spare = make([]byte, slabSize(len(c.slabs)))
			c.slabs = append(c.slabs, c.spare)
		}
		n := copy(c.spare, p)
		c.spare, p = c.spare[n:], p[n:]
	}
}
