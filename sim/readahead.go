package sim

const (
	readAheadSpan = 12
	// worthReading is the size of a window from which its nodes may not all be in the cache.
	worthReading = 48
)

// ReadAhead has read called with the events of a busy window, a few at a time and then with none, on the thread that
// will run them. They run so many calls later. Read must change nothing. The memory at the addresses that it returns
// is loaded into the processor's cache before the next call, while earlier events run.
//
// That affects only speed, so an engine need not call it.
func (e *Engine) ReadAhead(calls int, read func(partition int, events []Upcoming) (addresses []uintptr)) {
	e.readAhead, e.readDepth = read, calls
}

func (p *partition) runReadingAhead(events []Upcoming) {
	span := func(i int) []Upcoming {
		return events[min(max(0, i*readAheadSpan), len(events)):min(max(0, (i+1)*readAheadSpan), len(events))]
	}
	for i := -p.engine.readDepth; i*readAheadSpan < len(events); i++ {
		due := span(i)
		// The last event's time lets the last addresses arrive.
		p.ahead.Fill(p.engine.readAhead(p.index, span(i+p.engine.readDepth)), len(due)-1)
		p.run(due)
	}
}
