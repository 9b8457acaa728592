package sim

// ReadAheadDepth is how many more calls of [Engine.ReadAhead]'s function come before the events that it is shown run.
const ReadAheadDepth = 4

const (
	readAheadSpan = 16
	firstSpan     = 4
	spanGrowth    = 2
	// worthReading is the size of a window from which its nodes may not all be in the cache.
	worthReading = 192
)

// ReadAhead has read called with the events of a busy window, a few at a time and then with none, on the thread that
// will run them. It must change nothing. The memory at the addresses that it returns is loaded into the processor's
// cache while earlier events run, and before the next call. That affects only speed, so an engine need not call it.
func (e *Engine) ReadAhead(read func(partition int, events []Upcoming) (addresses []uintptr)) {
	e.readAhead = read
}

func (p *partition) runReadingAhead(events []Upcoming) {
	var shown [ReadAheadDepth][]Upcoming
	// The first spans are short, since nothing runs while their memory is loaded.
	for turn, size, left := 0, firstSpan, len(events); left > 0; turn, size = turn+1, min(size+spanGrowth, readAheadSpan) {
		span, due := events[:min(size, len(events))], shown[turn%ReadAheadDepth]
		events, shown[turn%ReadAheadDepth] = events[len(span):], span
		p.ahead.Fill(p.engine.readAhead(p.index, span), len(due)-len(due)/8)
		p.run(due)
		left -= len(due)
	}
}
