package sim

// ReadAheadSpan is the most events of one call. What they need fits the processor's fastest cache.
const ReadAheadSpan = 32

// ReadAhead has read called with the events of each window that has at least so many. It gets a few at a time, just before they
// run and on the same thread. It is to load what they will need into the processor's cache, and must change nothing.
//
// That affects only speed, so an engine need not call it.
func (e *Engine) ReadAhead(leastEvents int, read func(worker int, events []Upcoming)) {
	e.worthReading, e.readAhead = leastEvents, read
}

// AlwaysReadAhead has every window read ahead, however small. That is slower, and lets tests of small fabrics reach the readers.
func (e *Engine) AlwaysReadAhead() { e.worthReading = 0 }

// runBucket runs a window's events, with or without reading ahead.
func (w *worker) runBucket(events []Upcoming) {
	if w.engine.readAhead == nil || len(events) < w.engine.worthReading {
		w.run(events)
		return
	}
	for len(events) > 0 {
		group := events[:min(len(events), ReadAheadSpan)]
		w.engine.readAhead(w.index, group)
		w.run(group)
		events = events[len(group):]
	}
}
