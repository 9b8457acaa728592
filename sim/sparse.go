package sim

// mostSparse is the most pending events for which a heap is faster than windows, nearly each of which would hold one.
const mostSparse = 32

// goesSparse reports whether the next event is to run from the heap, and moves the pending ones if that is a change.
// Only an empty wheel can be left: its buckets do not keep the counters by which a heap orders ties.
func (w *windows) goesSparse() bool {
	switch p := w.engine.partitions[0]; {
	case w.sparse && len(p.near) > mostSparse:
		w.leaveSparse()
	case !w.sparse && p.wheel.count == 0 && len(p.wheel.far) <= mostSparse/2 && len(w.engine.partitions) == 1:
		w.sparse, p.last, p.wheel.end = true, Never, 0
		p.near, p.wheel.far = p.wheel.far, p.near
	}
	return w.sparse
}

func (w *windows) leaveSparse() {
	p := w.engine.partitions[0]
	w.sparse, p.last, w.engine.now = false, betweenWindows, p.now
	p.wheel.turnTo(p.now)
	for len(p.near) > 0 {
		p.wheel.add(p.near.pop())
	}
}

// relieveHeap goes back to windows as soon as the director has filled the heap, and not only once it has done:
// the start of a workload may add millions of events.
func (e *Engine) relieveHeap() {
	if e.windows != nil && e.windows.sparse && e.AtStop() {
		e.windows.leaveSparse()
	}
}
