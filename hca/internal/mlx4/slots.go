package mlx4

import (
	"encoding/binary"
	"math/bits"

	"github.com/ibfab/ibfab/sim"
)

var be = binary.BigEndian

// Index counts the entries that were ever put in a ring. It wraps, and its low bits are the slot.
type Index uint32

const (
	pageSlots  = 16
	landedSize = 8
)

// slots is the memory of a ring. It is allocated a page at a time, as most nodes of a large fabric use only the first
// few slots. Each slot is followed by the time at which its last store lands.
type slots struct {
	pages  [][]byte
	count  Index // A power of two.
	stride int
}

// peek returns an entry's slot and when it lands, or nil if its page has never been written.
func (s *slots) peek(i Index) ([]byte, sim.Time) {
	if int(i&(s.count-1)/pageSlots) >= len(s.pages) {
		return nil, 0
	}
	record := s.record(i)
	return record[:s.stride], sim.Time(binary.LittleEndian.Uint64(record[s.stride:]))
}

// touch returns an entry's slot, and has fresh fill in the slots of any page that it must allocate.
func (s *slots) touch(i Index, fresh func(Index, []byte)) []byte {
	for int(i&(s.count-1)/pageSlots) >= len(s.pages) {
		first, count := Index(len(s.pages)*pageSlots), min(s.count, pageSlots)
		s.pages = append(s.pages, make([]byte, int(count)*(s.stride+landedSize)))
		for slot := first; slot < first+count; slot++ {
			fresh(slot, s.record(slot)[:s.stride])
		}
	}
	return s.record(i)[:s.stride]
}

func (s *slots) land(i Index, at sim.Time) {
	binary.LittleEndian.PutUint64(s.record(i)[s.stride:], uint64(at))
}

func (s *slots) record(i Index) []byte {
	slot, size := int(i&(s.count-1)), s.stride+landedSize
	return s.pages[slot/pageSlots][slot%pageSlots*size:][:size]
}

const ownerBit = 0x80

// owner returns the owner bit that marks an entry as valid. It flips with each lap.
func (s *slots) owner(i Index) byte {
	if i&s.count != 0 {
		return ownerBit
	}
	return 0
}

// powerOfTwo returns the least that is not below n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

// align rounds n up to a multiple of a power of two.
func align(n, to int) int { return (n + to - 1) &^ (to - 1) }
