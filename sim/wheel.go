package sim

import (
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/internal/unchecked"
)

// wheel keeps events in unsorted buckets, each a window wide, so that adding one is a store.
// Those beyond its last bucket wait in a heap.
type wheel struct {
	shift    uint8
	first    slot // No event is in an earlier one.
	end      Time // Of the last bucket.
	count    int  // Of buckets that are occupied.
	spare    *chunk
	pieces   [][]Upcoming // The chunks of the bucket that is being taken, from the newest.
	far      minHeap[call]
	occupied [wheelSize / 64]uint64
	buckets  [wheelSize]bucket
}

// slot numbers the stretches of time that buckets stand for.
type slot int64

const wheelSize = 1024

// bucket is a chain of chunks. All buckets draw on one stock of those, so that the wheel's memory stays in the cache.
type bucket struct {
	newest []Upcoming // The events of the last chunk. All others are full.
	last   *chunk
}

type chunk struct {
	previous *chunk
	before   int // How many events the earlier chunks have.
	events   [chunkSize]Upcoming
}

func (b *bucket) size() int {
	if b.last == nil {
		return 0
	}
	return b.last.before + len(b.newest)
}

const chunkSize = 126 // With its other fields and what Go puts before it, a chunk then fills 2 KiB.

func (w *wheel) slotOf(at Time) slot { return slot(at >> (w.shift & 63)) }

func (s slot) index() uint { return uint(s) % wheelSize }

func (w *wheel) bucketOf(at Time) *bucket { return &w.buckets[w.slotOf(at).index()] }

func (w *wheel) add(e entry) {
	if e.at < w.end {
		w.put(eventOf(e))
	} else {
		w.far.push(e)
	}
}

// put adds an event that is before the wheel's end.
func (w *wheel) put(e Event) {
	b := w.bucketOf(e.at)
	if len(b.newest) == cap(b.newest) {
		w.extend(w.slotOf(e.at).index())
	}
	b.newest = append(b.newest, e.Upcoming)
}

func (w *wheel) extend(index uint) {
	b, c := &w.buckets[index], w.spare
	if c == nil {
		c = new(chunk)
	}
	if b.last == nil {
		w.occupied[index/64] |= 1 << (index % 64)
		w.count++
	}
	w.spare, c.previous, c.before = c.previous, b.last, b.size()
	b.newest, b.last = c.events[:0], c
}

// next returns the start of the first occupied bucket, or else the time of the first event beyond them, or [Never].
func (w *wheel) next() Time {
	if w.count == 0 {
		if len(w.far) > 0 {
			return w.far[0].at
		}
		return Never
	}
	for s := w.first; ; s += slot(64 - s.index()%64) {
		if word := w.occupied[s.index()/64] >> (s.index() % 64); word != 0 {
			return Time(s+slot(bits.TrailingZeros64(word))) << (w.shift & 63)
		}
	}
}

// size returns how many events share a bucket with a time that is before none.
func (w *wheel) size(at Time) int { return w.bucketOf(at).size() }

// turnTo makes the bucket of a time the first. No event may be in an earlier one.
func (w *wheel) turnTo(at Time) {
	w.first = w.slotOf(at)
	w.end = (Time(w.first) << (w.shift & 63)).Add(wheelSize << (w.shift & 63))
	for len(w.far) > 0 && w.far[0].at < w.end {
		w.add(w.far.pop())
	}
}

// take removes the events up to a time from the first bucket, and returns them in order.
func (w *wheel) take(last Time, sorter *sorter) []Upcoming {
	index := w.first.index()
	b := w.buckets[index]
	if b.last == nil {
		return nil
	}
	w.buckets[index] = bucket{}
	w.occupied[index/64] &^= 1 << (index % 64)
	w.count--
	w.pieces = append(w.pieces[:0], b.newest)
	for c := b.last.previous; c != nil; c = c.previous {
		w.pieces = append(w.pieces, c.events[:])
	}
	if w.slotOf(last+1) == w.first {
		w.putBackAfter(last)
	}
	events := sorter.sort(w.pieces)
	for c := b.last; c != nil; {
		c.previous, w.spare, c = w.spare, c, c.previous
	}
	return events
}

// putBackAfter serves a window that a stop has cut short: it moves the later events from the pieces to the first bucket.
// A busy window may have many stops, so it does that without a branch or a sort.
func (w *wheel) putBackAfter(last Time) {
	var later [chunkSize]Upcoming
	b := &w.buckets[w.first.index()]
	for i, piece := range slices.Backward(w.pieces) {
		var due, kept uint32
		for _, u := range piece {
			*unchecked.At(piece, due), *unchecked.At(later[:], kept) = u, u
			isLater := (uint32(last) - uint32(u.key>>timeShift)) >> 31
			due, kept = due+1-isLater, kept+isLater
		}
		w.pieces[i] = piece[:due]
		for rest := later[:kept]; len(rest) > 0; {
			if len(b.newest) == cap(b.newest) {
				w.extend(w.first.index())
			}
			room := min(len(rest), cap(b.newest)-len(b.newest))
			b.newest, rest = append(b.newest, rest[:room]...), rest[room:]
		}
	}
}
