package sim

import "math/bits"

// Upcoming is an event in a window's bucket. Two words hold it, and one orders it among the others there:
// the bucket knows the high bits of its time, and its place in the bucket does the work of its counter.
type Upcoming struct {
	key     uint64 // Node, the low half of the time, kind and port.
	handler uint32
	arg     uint32
}

const (
	keyTimeShift = nodeShift - 32
	kindAndPort  = 1<<keyTimeShift - 1
)

func newKey(at Time, node NodeID, kind Kind, port uint8) uint64 {
	return uint64(node)<<nodeShift | uint64(uint32(at))<<keyTimeShift | uint64(kind)<<(kindShift-portShift) | uint64(port)
}

func (e Event) upcoming() Upcoming {
	return Upcoming{newKey(e.at, e.Node(), 0, 0) | e.rank>>portShift&kindAndPort, e.handler, e.arg}
}

// event needs any time of the same bucket. Its counter is 0, for it was scheduled before any that the window makes.
func (u Upcoming) event(near Time) Event {
	at := near&^(1<<32-1) | Time(uint32(u.key>>keyTimeShift))
	return Event{moment{at, u.key>>nodeShift<<nodeShift | u.key&kindAndPort<<portShift}, u.handler, u.arg}
}

// Node returns the node at which the event will happen.
func (u Upcoming) Node() NodeID { return NodeID(u.key >> nodeShift) }

// Port returns the port that the event was scheduled for.
func (u Upcoming) Port() uint8 { return uint8(u.key) }

// Arg returns the word that the event was scheduled with.
func (u Upcoming) Arg() uint32 { return u.arg }

// Is reports whether the event is for an action of the engine's.
func (u Upcoming) Is(action Action) bool { return u.handler == action.handler }

// wheel keeps events in unsorted buckets, each a window wide, so that adding one is a store.
// Those beyond its last bucket wait in a heap.
type wheel struct {
	shift    uint8
	first    slot // No event is in an earlier one.
	count    int  // Of buckets that are occupied.
	spare    *chunk
	far      eventHeap
	occupied [wheelSize / 64]uint64
	buckets  [wheelSize]bucket
}

// slot numbers the stretches of time that buckets stand for.
type slot int64

const wheelSize = 1024

// bucket is a chain of chunks. All buckets draw on one stock of those, so that the wheel's memory stays in the cache.
type bucket struct {
	last *chunk
	size uint
}

type chunk struct {
	previous *chunk
	events   [chunkSize]Upcoming
}

const chunkSize = 64

func (w *wheel) slotOf(at Time) slot { return slot(at >> (w.shift & 63)) }

func (s slot) index() uint { return uint(s) % wheelSize }

// reaches reports whether the wheel has a bucket for a time that is not past.
func (w *wheel) reaches(at Time) bool { return w.slotOf(at)-w.first < wheelSize }

func (w *wheel) add(e Event) {
	if w.reaches(e.at) {
		w.put(e.at, e.upcoming())
	} else {
		w.far.push(e)
	}
}

// put adds an event at a time that the wheel reaches.
func (w *wheel) put(at Time, u Upcoming) {
	index := w.slotOf(at).index()
	b := &w.buckets[index]
	if b.size%chunkSize == 0 {
		w.extend(index)
	}
	b.last.events[b.size%chunkSize] = u
	b.size++
}

func (w *wheel) extend(index uint) {
	b, c := &w.buckets[index], w.spare
	if c == nil {
		c = new(chunk)
	}
	if b.size == 0 {
		w.occupied[index/64] |= 1 << (index % 64)
		w.count++
	}
	w.spare, c.previous, b.last = c.previous, b.last, c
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
func (w *wheel) size(at Time) int { return int(w.buckets[w.slotOf(at).index()].size) }

// turnTo makes the bucket of a time the first. No event may be in an earlier one.
func (w *wheel) turnTo(at Time) {
	w.first = w.slotOf(at)
	for len(w.far) > 0 && w.reaches(w.far[0].at) {
		w.add(w.far.pop())
	}
}

// take empties the first bucket, and returns its events in order.
func (w *wheel) take(sorter *sorter) []Upcoming {
	index := w.first.index()
	b := w.buckets[index]
	if b.size == 0 {
		return nil
	}
	w.buckets[index] = bucket{}
	w.occupied[index/64] &^= 1 << (index % 64)
	w.count--
	events := sorter.sort(b)
	for c := b.last; c != nil; {
		c.previous, w.spare, c = w.spare, c, c.previous
	}
	return events
}

// putBackAfter serves a window that a stop has cut short: it returns the events up to last, and keeps the others.
func (w *wheel) putBackAfter(last Time, events []Upcoming) []Upcoming {
	due := events[:0]
	for _, u := range events {
		if at := u.event(last).at; at <= last {
			due = append(due, u)
		} else {
			w.put(at, u)
		}
	}
	return due
}

// backwards yields a bucket's events, a chunk at a time, from the newest chunk.
func (b bucket) backwards(yield func([]Upcoming) bool) {
	for c, used := b.last, (b.size-1)%chunkSize+1; c != nil && yield(c.events[:used]); {
		c, used = c.previous, chunkSize
	}
}
