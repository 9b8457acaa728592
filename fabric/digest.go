package fabric

import (
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/ibfab/ibfab/sim"
)

// Digest is a hash of what every node has sent, received and dropped, and when. It tells runs apart; it is no secure hash.
type Digest uint64

func (d Digest) String() string { return fmt.Sprintf("%016x", uint64(d)) }

// Digest returns the digest of the run so far. It repeats within one release of ibfab.
func (f *Fabric) Digest() (d Digest) {
	for i := range f.nodes {
		d = d.with(uint64(f.nodes[i].digest))
	}
	return d
}

// with folds the two halves of a wide product, which spreads each bit over the whole word at the cost of one multiplication.
func (d Digest) with(word uint64) Digest {
	const offset, factor = 0x243f6a8885a308d3, 0x9e3779b97f4a7c15 // The fractions of pi and of the golden ratio.
	high, low := bits.Mul64(uint64(d)^word+offset, factor)
	return Digest(high ^ low)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *Digest) add(kind EventKind, at sim.Time, p *Packet) {
	route := uint64(p.LRH.DLID)<<48 | uint64(p.LRH.SLID)<<32 | uint64(p.BTH.PKey)<<16 | uint64(p.size)
	transport := uint64(p.BTH.Opcode)<<56 | uint64(p.LRH.SL)<<52 | uint64(kind)<<48 | uint64(p.BTH.DestQP)<<24 | uint64(p.BTH.PSN)
	*d = d.with(uint64(at)).with(route).with(transport)
	if route := p.GRH; route != nil {
		*d = d.with(uint64(route.SGID.GUID())).with(route.DGID.Prefix()).with(uint64(route.DGID.GUID()))
	}
	if p.carriesBytes() {
		*d = d.with(uint64(crc32.Checksum(p.bytes, castagnoli)))
	}
}
