package sim

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/internal/unchecked"
)

// sorter puts a bucket's events in the order of their keys, and those with equal keys in the order they came.
// It deals them into bins by node, which leaves little for an insertion sort to do.
type sorter struct {
	nodes  uint
	sorted []Upcoming
	places []uint32
}

const (
	// fewEvents is the most that are sorted faster without bins.
	fewEvents = 12
	// crowdedBin is the size of a bin from which insertion sort, being quadratic, is slower than the library's.
	crowdedBin = 128
)

// sort is given the events in pieces, of which the newest comes first.
func (s *sorter) sort(pieces [][]Upcoming) []Upcoming {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	s.sorted = slices.Grow(s.sorted[:0], size)[:size]
	switch {
	case size == 0:
	case size <= fewEvents && len(pieces) == 1:
		copy(s.sorted, pieces[0])
	case s.deal(pieces) >= crowdedBin:
		slices.SortStableFunc(s.sorted, func(a, b Upcoming) int { return cmp.Compare(a.key, b.key) })
		return s.sorted
	}
	sortByInsertion(s.sorted)
	return s.sorted
}

// deal returns roughly the size of the fullest bin. Neighbouring nodes share a bin if there would be more bins than events.
func (s *sorter) deal(pieces [][]Upcoming) (fullest uint32) {
	bins := min(len(s.sorted), int(s.nodes))
	scale := binScale(uint64(bins) << 32 / uint64(s.nodes))
	s.places = slices.Grow(s.places[:0], bins)[:bins]
	clear(s.places)
	for _, piece := range pieces {
		count(piece, s.places, scale)
	}
	fullest = accumulate(s.places)
	for _, piece := range pieces {
		place(piece, s.sorted, s.places, scale)
	}
	return fullest
}

// binScale is the number of bins for each node, with 32 bits of fraction.
type binScale uint64

func (s binScale) binOf(k key) uint32 { return uint32(uint64(k>>nodeShift) * uint64(s) >> 32) }

// accumulate turns the sizes of bins into their ends. It returns a number with the same highest bit as the largest size.
//
//go:noinline
func accumulate(sizes []uint32) (largest uint32) {
	end := uint32(0)
	for bin, size := range sizes {
		end, largest = end+size, largest|size
		sizes[bin] = end
	}
	return largest
}

// count adds events to the sizes of their bins. Like its neighbours it is not inlined,
// because its loop would then have too few registers.
//
//go:noinline
func count(events []Upcoming, sizes []uint32, scale binScale) {
	for _, u := range events {
		*unchecked.At(sizes, scale.binOf(u.key))++
	}
}

// place fills each bin from its end, with the newest events first.
//
//go:noinline
func place(events, sorted []Upcoming, ends []uint32, scale binScale) {
	for _, u := range slices.Backward(events) {
		end := unchecked.At(ends, scale.binOf(u.key))
		*end--
		*unchecked.At(sorted, *end) = u
	}
}

//go:noinline
func sortByInsertion(events []Upcoming) {
	highest := key(0)
	for i := range events {
		if events[i].key >= highest {
			highest = events[i].key
			continue
		}
		u, hole := events[i], i
		for ; hole > 0 && u.key < events[hole-1].key; hole-- {
			events[hole] = events[hole-1]
		}
		events[hole] = u
	}
}
