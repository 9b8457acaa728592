package sim

import (
	"math/bits"
	"slices"
)

// batch sorts a window's events by node, and those of a node by their moments.
type batch struct {
	unsorted, sorted []Event
	places           []uint32 // By node, and zero between windows.
	present          []uint64 // A bit for each node that has an event.
}

// fewEvents is the most that are sorted faster by insertion than by distribution.
const fewEvents = 24

func newBatch(nodes int) batch {
	return batch{places: make([]uint32, nodes), present: make([]uint64, (nodes+63)/64)}
}

func (b *batch) sort(events []Event) []Event {
	b.unsorted = events
	if len(events) <= fewEvents {
		sortByInsertion(events)
		return events
	}
	for i := range events {
		node := events[i].Node()
		b.places[node]++
		b.present[node/64] |= 1 << (node % 64)
	}
	next := uint32(0)
	for base, word := range b.present {
		for ; word != 0; word &= word - 1 {
			place := &b.places[base*64+bits.TrailingZeros64(word)]
			*place, next = next, next+*place
		}
	}
	clear(b.present)
	b.sorted = slices.Grow(b.sorted[:0], len(events))[:len(events)]
	for i := range events {
		place := &b.places[events[i].Node()]
		b.sorted[*place] = events[i]
		*place++
	}
	for start := uint32(0); int(start) < len(b.sorted); {
		place := &b.places[b.sorted[start].Node()]
		if group := b.sorted[start:*place]; len(group) > 1 {
			sortOneNode(group)
		}
		start, *place = *place, 0
	}
	return b.sorted
}

func sortOneNode(events []Event) {
	if len(events) > 4*fewEvents {
		slices.SortFunc(events, func(a, b Event) int { return a.compare(b.moment) })
		return
	}
	for i := 1; i < len(events); i++ {
		e, hole := events[i], i
		for ; hole > 0 && e.before(events[hole-1].moment); hole-- {
			events[hole] = events[hole-1]
		}
		events[hole] = e
	}
}

func sortByInsertion(events []Event) {
	for i := 1; i < len(events); i++ {
		e, hole := events[i], i
		for ; hole > 0 && e.beforeByNode(events[hole-1]); hole-- {
			events[hole] = events[hole-1]
		}
		events[hole] = e
	}
}

func (e Event) beforeByNode(other Event) bool {
	return e.Node() < other.Node() || e.Node() == other.Node() && e.before(other.moment)
}
