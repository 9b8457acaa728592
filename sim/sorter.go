package sim

import (
	"cmp"
	"math/bits"
	"slices"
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

func (s *sorter) sort(b bucket) []Upcoming {
	s.sorted = slices.Grow(s.sorted[:0], int(b.size))[:b.size]
	switch {
	case b.size <= fewEvents:
		for i := range s.sorted {
			s.sorted[i] = b.last.events[i%chunkSize]
		}
	case s.deal(b) >= crowdedBin:
		slices.SortStableFunc(s.sorted, func(a, b Upcoming) int { return cmp.Compare(a.key, b.key) })
		return s.sorted
	}
	sortByInsertion(s.sorted)
	return s.sorted
}

// deal returns roughly the size of the fullest bin. Neighbouring nodes share a bin if there would be far more bins than events.
func (s *sorter) deal(b bucket) (fullest uint32) {
	shift := uint(nodeShift + bits.Len(s.nodes/(2*b.size)))
	bins := int(s.nodes>>(shift-nodeShift)) + 1
	s.places = slices.Grow(s.places[:0], bins)[:bins]
	clear(s.places)
	count(b.newest(), s.places, shift)
	for c := b.last.previous; c != nil; c = c.previous {
		count(c.events[:], s.places, shift)
	}
	fullest = accumulate(s.places)
	place(b.newest(), s.sorted, s.places, shift)
	for c := b.last.previous; c != nil; c = c.previous {
		place(c.events[:], s.sorted, s.places, shift)
	}
	return fullest
}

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
func count(events []Upcoming, sizes []uint32, shift uint) {
	for i := range events {
		sizes[events[i].key>>(shift&63)]++
	}
}

// place fills each bin from its end, with the newest events first.
//
//go:noinline
func place(events, sorted []Upcoming, ends []uint32, shift uint) {
	for _, u := range slices.Backward(events) {
		end := &ends[u.key>>(shift&63)]
		*end--
		sorted[*end] = u
	}
}

func sortByInsertion(events []Upcoming) {
	for i := 1; i < len(events); i++ {
		if events[i].key >= events[i-1].key {
			continue
		}
		u, hole := events[i], i
		for ; hole > 0 && u.key < events[hole-1].key; hole-- {
			events[hole] = events[hole-1]
		}
		events[hole] = u
	}
}
