package sim

import "math/bits"

// wheel keeps events in unsorted buckets, each a window wide, so that adding one is a store.
// Those beyond its last bucket wait in a heap.
type wheel struct {
	shift    uint8
	first    slot // No event is in an earlier one.
	buckets  [wheelSize]bucket
	occupied [wheelSize / 64]uint64
	count    int // Of buckets that are occupied.
	far      eventHeap
	spare    *chunk
}

// slot numbers the stretches of time that buckets stand for.
type slot int64

const wheelSize = 1024

// bucket is a chain of chunks. All buckets draw on one stock of those, so that the wheel's memory stays in the cache.
type bucket struct {
	last   *chunk
	used   int // Of last.
	chunks int
}

type chunk struct {
	events   [chunkSize]Event
	previous *chunk
}

const chunkSize = 64

func (w *wheel) slotOf(at Time) slot { return slot(at >> (w.shift & 63)) }

func (s slot) index() uint { return uint(s) % wheelSize }

func (w *wheel) add(e Event) {
	s := w.slotOf(e.at)
	if s-w.first >= wheelSize {
		w.far.push(e)
		return
	}
	b := &w.buckets[s.index()]
	if b.used%chunkSize == 0 {
		w.extend(s)
	}
	b.last.events[uint(b.used)%chunkSize] = e
	b.used++
}

func (w *wheel) extend(s slot) {
	b, c := &w.buckets[s.index()], w.spare
	if c == nil {
		c = new(chunk)
	}
	if b.last == nil {
		w.occupied[s.index()/64] |= 1 << (s.index() % 64)
		w.count++
	}
	w.spare, c.previous = c.previous, b.last
	*b = bucket{last: c, chunks: b.chunks + 1}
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
			return Time(s+slot(bits.TrailingZeros64(word))) << w.shift
		}
	}
}

// size returns about how many events share a bucket with a time that is before none.
func (w *wheel) size(at Time) int { return w.buckets[w.slotOf(at).index()].chunks * chunkSize }

// take appends the events up to last, which is in the same bucket as start. None may be before start.
func (w *wheel) take(start, last Time, events []Event) []Event {
	w.first = w.slotOf(start)
	for len(w.far) > 0 && w.slotOf(w.far[0].at)-w.first < wheelSize {
		w.add(w.far.pop())
	}
	index := w.first.index()
	b := w.buckets[index]
	if b.last == nil {
		return events
	}
	w.buckets[index] = bucket{}
	w.occupied[index/64] &^= 1 << (index % 64)
	w.count--
	for c, used := b.last, b.used; c != nil; used = chunkSize {
		events = append(events, c.events[:used]...)
		c.previous, w.spare, c = w.spare, c, c.previous
	}
	if w.slotOf(last+1) == w.first {
		return w.putBackAfter(last, events)
	}
	return events
}

// putBackAfter serves a window that a stop has cut short.
func (w *wheel) putBackAfter(last Time, events []Event) []Event {
	due := events[:0]
	for _, e := range events {
		if e.at <= last {
			due = append(due, e)
		} else {
			w.add(e)
		}
	}
	return due
}
