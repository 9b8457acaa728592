package sim

// ReadAheadSpan is the most events of one call.
const ReadAheadSpan = 16

// Reader names the memory that events will need, so that it is loaded into the processor's cache while earlier ones run.
// That affects only speed, so an engine need not call it.
type Reader struct {
	// Read is given the events of a window, a few at a time and then with none, on the thread that will run them.
	// It must change nothing. The memory at the addresses that it returns is loaded before the next call.
	Read func(worker int, events []Upcoming) (addresses []uintptr)
	// Calls is after how many further calls the events of one run.
	Calls int
	// LeastEvents is the size of the smallest window that is worth reading.
	LeastEvents int
}

// ReadAhead gives the engine a reader.
func (e *Engine) ReadAhead(reader Reader) { e.reader = reader }

// AlwaysReadAhead has every window read ahead, however small. That is slower, and lets tests of small fabrics reach the readers.
func (e *Engine) AlwaysReadAhead() { e.reader.LeastEvents = 0 }

// runBucket runs a window's events, with or without reading ahead.
func (w *worker) runBucket(events []Upcoming) {
	reader := &w.engine.reader
	if reader.Read == nil || len(events) < reader.LeastEvents {
		w.run(events)
		return
	}
	for unread, calls := events, 0; len(events) > 0; calls++ {
		next, due := unread[:min(len(unread), ReadAheadSpan)], events[:0]
		if calls >= reader.Calls {
			due = events[:min(len(events), ReadAheadSpan)]
		}
		// The fetches are spread over all events but the last, so that they have finished when that has run.
		w.ahead.Fill(reader.Read(w.index, next), len(due)-1)
		w.run(due)
		unread, events = unread[len(next):], events[len(due):]
	}
}
