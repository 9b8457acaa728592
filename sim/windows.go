package sim

import (
	"math/bits"
	"slices"
)

// windows runs an engine in stretches of time no wider than the lookahead, within which nodes are independent.
type windows struct {
	engine      *Engine
	shift       uint8
	running     bool
	sparse      bool // The one worker runs from its heap, as the reference engine does.
	start, last Time
	merge       func()
	pool        *threadPool // Only while the engine runs, and once a window has been worth sharing.
}

// worthSharing is the least load for which other threads save more time than it costs to synchronise with them.
const worthSharing = 48

// NewWindowedEngine returns an engine that gives the results of [NewEngine], but is faster.
// workerOf gives each node to a worker, numbered from 0, and each worker may run on a thread of its own.
// Time rises only for each node on its own, so no node may look at another.
func NewWindowedEngine(workerOf []uint16, lookahead Duration) *Engine {
	e := newEngine(len(workerOf), lookahead)
	// A window must also end before any stop that is requested within it.
	shift := uint8(bits.Len64(uint64(min(lookahead, StopNotice))) - 1)
	e.windows = &windows{engine: e, shift: shift}
	for index := range int(slices.Max(append([]uint16{0}, workerOf...))) + 1 {
		e.workers = append(e.workers, &worker{
			engine: e, index: index, last: betweenWindows, lookahead: lookahead,
			sent: mailbag{first: Never}, wheel: wheel{shift: shift}, sorter: sorter{nodes: uint(len(e.nodes))},
		})
	}
	if len(e.workers) > 1 {
		shared := slices.Clone(workerOf)
		for _, worker := range e.workers {
			worker.workerOf = shared
			worker.sending, worker.sent = mailbag{make([][]entry, len(e.workers)), Never}, mailbag{make([][]entry, len(e.workers)), Never}
		}
	}
	for id, index := range workerOf {
		e.nodes[id].worker = e.workers[index]
	}
	return e
}

// InWindow reports whether nodes are running out of step with each other. Unlike the other methods, nodes may call it.
func (e *Engine) InWindow() bool { return e.windows != nil && e.windows.running }

// AfterWindow has the director call merge at the end of each window, if the engine has windows.
// It replaces any function given before.
func (e *Engine) AfterWindow(merge func()) {
	if e.windows != nil {
		e.windows.merge = merge
	}
}

func (w *windows) step(horizon Time) int {
	e := w.engine
	if w.start = e.nextWork(); w.start >= horizon {
		w.deliverMail()
		return 0
	}
	w.last = min(w.start|(1<<w.shift-1), horizon-1)
	before := e.Events()
	e.now, w.running = w.start, true
	w.runWorkers()
	w.running = false
	for _, worker := range e.workers {
		if len(e.workers) > 1 {
			worker.passMail()
		}
		if len(worker.requests) > 0 {
			w.collect(worker)
		}
	}
	e.setNow(w.last + 1)
	if w.merge != nil {
		w.merge()
	}
	return int(e.Events()-before) + 1
}

func (w *windows) runWorkers() {
	workers := w.engine.workers
	if len(workers) > 1 && w.load() >= worthSharing {
		if w.pool == nil {
			w.pool = newThreadPool(len(workers), func(index int) { workers[index].runWindow(w.start, w.last) })
		}
		w.pool.run()
		return
	}
	for _, worker := range workers {
		worker.runWindow(w.start, w.last)
	}
}

// load is the number of events in the window that workers other than the busiest have.
func (w *windows) load() int {
	total, most := 0, 0
	for _, worker := range w.engine.workers {
		size := worker.wheel.size(w.start)
		total, most = total+size, max(most, size)
	}
	return total - most
}

// collect passes on what a worker's nodes have asked of the director.
func (w *windows) collect(worker *worker) {
	for _, request := range worker.requests {
		w.engine.stops.push(request)
	}
	clear(worker.requests)
	worker.requests = worker.requests[:0]
}

// finish leaves no thread behind, even if a node has panicked.
func (w *windows) finish() {
	if !w.running {
		w.deliverMail()
	}
	w.running = false
	if w.pool != nil {
		w.pool.close()
		w.pool = nil
	}
}
