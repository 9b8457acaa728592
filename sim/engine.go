package sim

import (
	"container/heap"
	"math"
)

// Engine runs the events of a set of nodes in order. It is not safe for concurrent use.
type Engine struct {
	now       Time
	lookahead Duration
	events    eventHeap
	timers    timerHeap
	stops     stopHeap
	handlers  []func(Event)
	nodes     []Node

	stopCounter uint32
	halted      bool
	handled     uint64
}

// NewEngine returns an engine at time 0. Lookahead is the least delay with which one node affects another.
func NewEngine(nodes int, lookahead Duration) *Engine {
	if nodes > maxNodes || lookahead <= 0 {
		Broken("no engine can have %d nodes and a lookahead of %v", nodes, lookahead)
	}
	e := &Engine{lookahead: lookahead, nodes: make([]Node, nodes)}
	for id := range e.nodes {
		e.nodes[id] = Node{engine: e, id: NodeID(id)}
	}
	return e
}

// Node returns a node's handle.
func (e *Engine) Node(id NodeID) *Node { return &e.nodes[id] }

// NewAction registers a handler for events of a kind below 15. Only the director may call it.
func (e *Engine) NewAction(kind Kind, handle func(Event)) Action {
	if kind >= timerKind {
		Broken("event kind %d is out of range", kind)
	}
	e.handlers = append(e.handlers, handle)
	return Action{uint32(len(e.handlers) - 1), kind}
}

// Now returns the time that the run has reached.
func (e *Engine) Now() Time { return e.now }

// Events returns how many events have run and timers have fired.
func (e *Engine) Events() uint64 { return e.handled }

// Idle reports whether no event is pending. Timers and stops do not count.
func (e *Engine) Idle() bool { return len(e.events) == 0 }

// Next returns a time before which no event, timer or stop is due, or [Never] if there is none.
func (e *Engine) Next() Time {
	next := Never
	if len(e.events) > 0 {
		next = e.events[0].at
	}
	if len(e.timers) > 0 {
		next = min(next, e.timers[0].queued.at)
	}
	if len(e.stops) > 0 {
		next = min(next, e.stops[0].at)
	}
	return next
}

// Partitions returns the number of groups of nodes that may run at the same time.
func (e *Engine) Partitions() int { return 1 }

// InWindow reports whether nodes are running out of step with each other.
func (e *Engine) InWindow() bool { return false }

// AfterWindow has merge called at the end of each window.
func (e *Engine) AfterWindow(func()) {}

// At has the director call direct at a stop. Those of one time run in the order they were asked for,
// before any that nodes requested.
func (e *Engine) At(at Time, direct func()) {
	if at < e.now {
		Broken("the director asked for a stop at %v, which is past", at)
	}
	e.stopCounter++
	e.stops.add(newMoment(at, 0, 0, 0, e.stopCounter), direct)
}

// Halt, called at a stop, makes the present [Engine.Run] or [Engine.Advance] return.
func (e *Engine) Halt() { e.halted = true }

// Run runs every event before until and every stop up to it, unless it is halted first.
// The time is then until; but if that is [Never], Run returns when nothing at all is left, at the last thing's time.
func (e *Engine) Run(until Time) {
	e.Advance(until, math.MaxInt)
}

// Advance is [Engine.Run] in slices: it returns false if it is not done after about budget steps,
// so that the caller can show progress or give up. Where the slices end does not affect the run.
func (e *Engine) Advance(until Time, budget int) (done bool) {
	e.halted = false
	for ; budget > 0; budget-- {
		horizon := until
		stopsFirst := len(e.stops) > 0 && e.stops[0].at <= until && e.stops[0].at != Never
		if stopsFirst {
			horizon = e.stops[0].at
		}
		switch {
		case e.step(horizon):
		case stopsFirst:
			e.now = horizon
			e.stops.take().direct()
			if e.halted {
				return true
			}
		default:
			if until != Never {
				e.now = max(e.now, until)
			}
			return true
		}
	}
	return false
}

// step runs the next event or timer, and reports whether there was one before horizon.
func (e *Engine) step(horizon Time) bool {
	if len(e.timers) > 0 && (len(e.events) == 0 || e.timers[0].queued.before(e.events[0].moment)) {
		return e.stepTimer(horizon)
	}
	if len(e.events) == 0 || e.events[0].at >= horizon {
		return false
	}
	event := e.events.pop()
	e.now = event.at
	e.handled++
	e.handlers[event.handler](event)
	return true
}

func (e *Engine) stepTimer(horizon Time) bool {
	t := e.timers[0]
	switch {
	case t.queued.at >= horizon:
		return false
	case t.queued != t.due:
		t.queued = t.due
		heap.Fix(&e.timers, 0)
	default:
		t.Stop()
		e.now = t.due.at
		e.handled++
		t.fire()
	}
	return true
}
