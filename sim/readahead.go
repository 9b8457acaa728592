package sim

import "time"

// ReadAheadSpan is the most events of one call.
const ReadAheadSpan = 16

// worthReading is the size of the smallest window that is read ahead.
const worthReading = 48

// ReadAhead has read called with the events of a window, a few at a time and then with none, on the thread that will run them.
// The events of one call run after so many further calls. Read must change nothing. The memory at the addresses that it returns
// is loaded into the processor's cache before the next call, while earlier events run.
//
// That affects only speed, so an engine need not call it.
func (e *Engine) ReadAhead(calls int, read func(worker int, events []Upcoming) (addresses []uintptr)) {
	e.readAhead, e.readDepth = read, calls
}

// AlwaysReadAhead has every window read ahead, however small. That is slower, and lets tests of small fabrics reach the readers.
func (e *Engine) AlwaysReadAhead() { e.alwaysReads = true }

// runBucket runs a window's events, with or without reading ahead.
func (w *worker) runBucket(events []Upcoming) {
	switch e := w.engine; {
	case e.readAhead == nil, len(events) < worthReading && !e.alwaysReads:
		w.run(events)
	case e.alwaysReads:
		w.runReadingAhead(events)
	default:
		start := time.Now()
		if w.trial.readsAhead() {
			w.runReadingAhead(events)
		} else {
			w.run(events)
		}
		w.trial.note(len(events), time.Since(start))
	}
}

func (w *worker) runReadingAhead(events []Upcoming) {
	unread, depth := events, w.engine.readDepth
	for calls := 0; len(events) > 0; calls++ {
		next, due := unread[:min(len(unread), ReadAheadSpan)], events[:0]
		if calls >= depth {
			due = events[:min(len(events), ReadAheadSpan)]
		}
		// The fetches are spread over all events but the last, so that they have finished when that has run.
		w.ahead.Fill(w.engine.readAhead(w.index, next), len(due)-1)
		w.run(due)
		unread, events = unread[len(next):], events[len(due):]
	}
}
