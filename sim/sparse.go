package sim

// mostSparse is the most pending events for which a heap is faster than windows.
// With so few, nearly every window would hold just one.
const mostSparse = 32

// goesSparse reports whether the next event is to run from the heap, and moves the pending ones if that is a change.
// Only an empty wheel can be left: its buckets do not keep the counters by which a heap orders ties.
func (w *windows) goesSparse() bool {
	switch worker := w.engine.workers[0]; {
	case w.sparse && len(worker.near) > mostSparse:
		w.leaveSparse()
	case !w.sparse && worker.wheel.count == 0 && len(worker.wheel.far) <= mostSparse/2 && len(w.engine.workers) == 1:
		w.sparse, worker.last, worker.wheel.end = true, Never, 0
		worker.near, worker.wheel.far = worker.wheel.far, worker.near
	}
	return w.sparse
}

func (w *windows) leaveSparse() {
	worker := w.engine.workers[0]
	w.sparse, worker.last, w.engine.now = false, betweenWindows, worker.now
	worker.wheel.turnTo(worker.now)
	for len(worker.near) > 0 {
		worker.wheel.add(worker.near.pop())
	}
}

// relieveHeap goes back to windows as soon as the director has filled the heap, and not only once it has done:
// the start of a workload may add millions of events.
func (e *Engine) relieveHeap() {
	if e.windows != nil && e.windows.sparse && e.AtStop() {
		e.windows.leaveSparse()
	}
}
