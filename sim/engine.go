package sim

import "math"

// Engine runs the events of a set of nodes in order. Only one goroutine, the director, may call its methods.
type Engine struct {
	now      Time
	nodes    []Node
	counters []uint32 // By node.
	reader   Reader

	workers     []*worker
	windows     *windows // Nil in the reference engine.
	stops       minHeap[func()]
	stopCounter uint32
	halted      bool
	stepping    bool
}

// stop is a call that the director makes between events.
type stop = queued[func()]

// NewEngine returns the reference engine at time 0. It runs all events from one heap, so time rises everywhere at once.
// Lookahead is the least delay with which one node affects another.
func NewEngine(nodes int, lookahead Duration) *Engine {
	e := newEngine(nodes, lookahead)
	e.workers = []*worker{{engine: e, last: Never, lookahead: lookahead, sent: mailbag{first: Never}}}
	for id := range e.nodes {
		e.nodes[id].worker = e.workers[0]
	}
	return e
}

func newEngine(nodes int, lookahead Duration) *Engine {
	if nodes > maxNodes || lookahead <= 0 {
		Broken("no engine can have %d nodes and a lookahead of %v", nodes, lookahead)
	}
	e := &Engine{nodes: make([]Node, nodes), counters: make([]uint32, nodes)}
	for id := range e.nodes {
		e.nodes[id].id = NodeID(id)
	}
	return e
}

// Node returns a node's handle.
func (e *Engine) Node(id NodeID) *Node { return &e.nodes[id] }

// NewAction registers a handler that serves every node, for events of a kind below 15.
func (e *Engine) NewAction(kind Kind, handle func(Event)) Action {
	if e.InWindow() {
		Broken("a node registered an action with the engine, not with itself")
	}
	for _, w := range e.workers {
		w.shared = append(w.shared, handle)
	}
	return newAction(uint32(len(e.workers[0].shared)-1), kind)
}

// Now returns the time that the run has reached. A node's time is [Node.Now].
func (e *Engine) Now() Time {
	if e.windows == nil || e.windows.sparse {
		return e.workers[0].now
	}
	return e.now
}

func (e *Engine) setNow(now Time) {
	e.now = now
	for _, w := range e.workers {
		w.now = now
	}
}

// Events returns how many events have run and timers have fired.
func (e *Engine) Events() (events uint64) {
	for _, w := range e.workers {
		events += w.handled
	}
	return events
}

// Idle reports whether no event is pending. Timers and stops do not count.
func (e *Engine) Idle() bool {
	for _, w := range e.workers {
		if len(w.near) > 0 || w.wheel.next() != Never {
			return false
		}
	}
	return true
}

// Next returns a time before which no event, timer or stop is due, or [Never] if there is none.
// How close that is to the next one depends on the kind of engine.
func (e *Engine) Next() Time {
	if len(e.stops) > 0 {
		return min(e.nextWork(), e.stops[0].at)
	}
	return e.nextWork()
}

func (e *Engine) nextWork() Time {
	next := Never
	for _, w := range e.workers {
		next = min(next, w.next(), w.sent.first)
	}
	return max(next, e.Now())
}

// Workers returns the number of workers. Each runs a set of nodes, and they may all run at the same time.
func (e *Engine) Workers() int { return len(e.workers) }

// At has the director call direct at a stop. Those of one time run in the order they were asked for,
// before any that nodes requested.
func (e *Engine) At(at Time, direct func()) {
	if e.InWindow() {
		Broken("a node used the director's way of asking for a stop")
	}
	if at < e.Now() {
		Broken("the director asked for a stop at %v, which is past", at)
	}
	e.stopCounter++
	e.stops.push(stop{moment{at, uint64(e.stopCounter)}, direct})
}

// AtStop reports whether the director is running, and not a node. Nodes may call it too.
func (e *Engine) AtStop() bool { return !e.stepping }

// Halt makes the present [Engine.Run] or [Engine.Advance] return. It is called at a stop.
func (e *Engine) Halt() { e.halted = true }

// Run runs every event before until and every stop up to it, unless it is halted first. The time is then until;
// but if that is [Never], Run returns when nothing at all is left, at the time of the last thing or of its window's end.
func (e *Engine) Run(until Time) {
	e.Advance(until, math.MaxInt)
}

// Advance is [Engine.Run] in slices: it returns false if it is not done after about budget steps,
// so that the caller can show progress or give up. Where the slices end does not affect the run.
func (e *Engine) Advance(until Time, budget int) (done bool) {
	if e.windows != nil {
		defer e.windows.finish()
	}
	e.halted = false
	for budget > 0 {
		horizon := until
		stopsFirst := len(e.stops) > 0 && e.stops[0].at <= until && e.stops[0].at != Never
		if stopsFirst {
			horizon = e.stops[0].at
		}
		e.stepping = true
		steps := e.step(horizon, budget)
		e.stepping = false
		budget -= max(steps, 1)
		switch {
		case steps > 0:
		case stopsFirst:
			e.setNow(horizon)
			e.stops.pop().value()
			if e.halted {
				return true
			}
		default:
			if until != Never {
				e.setNow(max(e.Now(), until))
			}
			return true
		}
	}
	return false
}

// step does some of the work before horizon, and returns how much, or 0 if there is none.
func (e *Engine) step(horizon Time, budget int) (steps int) {
	mostPending := math.MaxInt
	if e.windows != nil {
		if !e.windows.goesSparse() {
			return e.windows.step(horizon)
		}
		mostPending = mostSparse
	}
	return e.workers[0].runHeap(horizon, budget, mostPending)
}
