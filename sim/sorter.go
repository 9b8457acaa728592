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
	// crowdedBin is the size from which the square law of insertion begins to hurt.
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

// deal returns the size of the fullest bin. Neighbouring nodes share a bin if there would be far more bins than events.
func (s *sorter) deal(b bucket) (fullest uint32) {
	shift := uint(nodeShift+bits.Len(s.nodes/(4*b.size))) & 63
	bins := int(s.nodes>>(shift-nodeShift)) + 1
	s.places = slices.Grow(s.places[:0], bins)[:bins]
	places, sorted := s.places, s.sorted
	clear(places)
	for events := range b.backwards {
		for i := range events {
			places[events[i].key>>shift]++
		}
	}
	end := uint32(0)
	for bin, count := range places {
		end, fullest = end+count, max(fullest, count)
		places[bin] = end
	}
	for events := range b.backwards {
		for i := len(events) - 1; i >= 0; i-- {
			place := &places[events[i].key>>shift]
			*place--
			sorted[*place] = events[i]
		}
	}
	return fullest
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
