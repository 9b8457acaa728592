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
	sparse      bool // The one partition runs from its heap, as the reference engine does.
	start, last Time
	merge       func()
	crew        *crew // Only while the engine runs, and once a window has been worth sharing.
}

// worthSharing is the load from which other threads save more time than meeting them costs.
const worthSharing = 48

// NewWindowedEngine returns an engine that gives the results of [NewEngine], but is faster.
// partitionOf puts each node in a group, numbered from 0, and each group may run on a thread of its own.
// Time rises only for each node on its own, so no node may look at another.
func NewWindowedEngine(partitionOf []uint16, lookahead Duration) *Engine {
	e := newEngine(len(partitionOf), lookahead)
	// A window must also end before any stop that is requested within it.
	shift := uint8(bits.Len64(uint64(min(lookahead, StopNotice))) - 1)
	e.windows = &windows{engine: e, shift: shift}
	for index := range int(slices.Max(append([]uint16{0}, partitionOf...))) + 1 {
		e.partitions = append(e.partitions, &partition{
			engine: e, index: index, last: betweenWindows, lookahead: lookahead,
			wheel: wheel{shift: shift}, sorter: sorter{nodes: uint(len(e.nodes))},
		})
	}
	if len(e.partitions) > 1 {
		shared := slices.Clone(partitionOf)
		for _, p := range e.partitions {
			p.partitionOf = shared
		}
	}
	for id, index := range partitionOf {
		e.nodes[id].partition = e.partitions[index]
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
		return 0
	}
	w.last = min(w.start|(1<<w.shift-1), horizon-1)
	before := e.Events()
	e.now, w.running = w.start, true
	w.runPartitions()
	w.running = false
	for _, p := range e.partitions {
		if len(p.outbox)+len(p.requests) > 0 {
			w.collect(p)
		}
	}
	e.setNow(w.last + 1)
	if w.merge != nil {
		w.merge()
	}
	return int(e.Events()-before) + 1
}

func (w *windows) runPartitions() {
	partitions := w.engine.partitions
	if len(partitions) > 1 && w.load() >= worthSharing {
		if w.crew == nil {
			w.crew = newCrew(len(partitions), func(index int) { partitions[index].runWindow(w.start, w.last) })
		}
		w.crew.run()
		return
	}
	for _, p := range partitions {
		p.runWindow(w.start, w.last)
	}
}

// load is the number of events in the window that partitions other than the busiest have.
func (w *windows) load() int {
	total, most := 0, 0
	for _, p := range w.engine.partitions {
		size := p.wheel.size(w.start)
		total, most = total+size, max(most, size)
	}
	return total - most
}

// collect passes on what a partition's nodes have sent to other partitions and asked of the director.
func (w *windows) collect(p *partition) {
	for _, e := range p.outbox {
		w.engine.partitions[p.partitionOf[e.event().Node()]].wheel.add(e)
	}
	for _, request := range p.requests {
		w.engine.stops.add(request)
	}
	clear(p.requests)
	p.outbox, p.requests = p.outbox[:0], p.requests[:0]
}

// finish leaves no thread behind, even if a node has panicked.
func (w *windows) finish() {
	w.running = false
	if w.crew != nil {
		w.crew.dismiss()
		w.crew = nil
	}
}
