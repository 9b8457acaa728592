package sim

import (
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/internal/unchecked"
)

// worker runs a fixed set of nodes, one at a time, and holds their pending events and timers.
// Different workers may run on different threads.
type worker struct {
	now Time
	// Events up to last go to near, and later ones to the wheel. In the reference engine all go to near.
	// In a window, near has only the events that the running node schedules for itself within that window.
	last Time
	// reach is the wheel's end while a window runs, and otherwise 0.
	reach   Time
	era     era // That of the running window.
	near    minHeap[call]
	timers  timerHeap
	engine  *Engine
	handled uint64
	index   int
	// These are copies of the engine's settings. The map from node to worker is nil if there is only one worker.
	lookahead Duration
	workerOf  []uint16

	shared, own []func(Event) // The handlers of the engine, and of this worker's nodes.
	ahead       prefetch.Queue
	sorter      sorter
	dueTimers   []dueTimer
	sending     mailbag
	requests    []stop

	wheel wheel    // The reference engine never turns it, so it stays empty.
	sent  mailbag  // Other threads read it, so it lies apart from what this one writes most.
	_     [64]byte // Keeps the next thread's fields off this one's cache lines.
}

func (w *worker) owns(node NodeID) bool {
	return w.workerOf == nil || int(w.workerOf[node]) == w.index
}

// tryPut adds an event to the wheel and returns true, if the event is after the running window and its bucket has room.
func (w *worker) tryPut(e Event) bool {
	b := &w.wheel.buckets[uint(e.at>>(w.wheel.shift&63))%wheelSize].newest
	size := len(*b)
	if size >= cap(*b) || e.at <= w.last || e.at >= w.reach {
		return false
	}
	*b = (*b)[:size+1]
	(*b)[size] = e.Upcoming
	return true
}

func (w *worker) add(e entry) {
	if e.at > w.last {
		w.wheel.add(e)
	} else if w.near.push(e); len(w.near) > mostSparse {
		w.engine.relieveHeap()
	}
}

// next returns a time before which the worker has no work.
func (w *worker) next() Time {
	next := w.wheel.next()
	if len(w.near) > 0 {
		next = w.near[0].at
	}
	if t := w.timers.firstBy(next); t != nil {
		return t.due.at
	}
	return next
}

func (w *worker) handle(e Event) {
	w.now = e.at
	switch {
	case int(e.handler) < len(w.shared):
		w.handled++
		w.shared[e.handler](e)
	case e.handler == timerHandler:
		if d := w.dueTimers[e.arg]; d.timer.state == inWindow && d.timer.due == d.due {
			w.fire(d.timer)
		}
	case e.handler != noHandler:
		w.handled++
		w.own[e.handler-nodeHandlers](e)
	}
}

func (w *worker) fire(t *Timer) {
	t.Stop()
	w.now = t.due.at
	w.handled++
	t.fire()
}

// runHeap runs events and timers before horizon one by one, as the reference engine does, and returns how many steps
// that took. It ends early at the budget, when too many are pending, or at a new stop, which may be before the horizon.
func (w *worker) runHeap(horizon Time, budget, mostPending int) (steps int) {
	for stops := len(w.engine.stops); ; {
		next := moment{at: horizon}
		if len(w.near) > 0 && w.near[0].at < horizon {
			next = w.near[0].moment
		}
		switch t := w.timers.firstBy(next.at); {
		case t != nil && t.due.before(next):
			w.fire(t)
		case next.at == horizon:
			return steps
		default:
			w.handle(eventOf(w.near.pop()))
		}
		if steps++; steps == budget || len(w.engine.stops) != stops || len(w.near) > mostPending {
			return steps
		}
	}
}

// runWindow runs the events and timers from start up to last, node by node, which is safe since no node can reach
// another so soon. Each node's state is then fetched into the cache once, and no big heap is needed.
func (w *worker) runWindow(start, last Time) {
	w.wheel.turnTo(start)
	if w.workerOf != nil {
		w.takeMail()
	}
	for t := w.timers.firstBy(last); t != nil; t = w.timers.firstBy(last) {
		t.Stop()
		w.wheel.add(w.timerEvent(t))
	}
	events := w.wheel.take(last, &w.sorter)
	w.last, w.reach, w.era = last, w.wheel.end, eraOf(last)
	w.runBucket(events)
	w.runNearBefore(lastKey)
	w.last, w.reach = betweenWindows, 0
	if len(w.dueTimers) > 0 {
		clear(w.dueTimers)
		w.dueTimers = w.dueTimers[:0]
	}
}

// run handles events of the window, and between them those that their nodes make for themselves within it.
func (w *worker) run(events []Upcoming) {
	w.handled += uint64(len(events))
	for i := range uint32(len(events)) {
		w.ahead.Step()
		if len(w.near) > 0 {
			w.runNearBefore(unchecked.At(events, i).key)
		}
		if e := unchecked.At(events, i).within(w.era); int(e.handler) < len(w.shared) {
			w.now = e.at
			w.shared[e.handler](e)
		} else {
			w.handled-- // Handle counts it, unless it is void.
			w.handle(e)
		}
	}
}

func (w *worker) runNearBefore(next key) {
	for len(w.near) > 0 && eventOf(w.near[0]).key < next {
		w.handle(eventOf(w.near.pop()))
	}
}

const betweenWindows Time = -1

// dueTimer is a timer that has an event in the running window. The event is ignored if the timer has
// since been stopped or started again.
type dueTimer struct {
	timer *Timer
	due   moment
}

// timerEvent lets a timer that is due in the running window take its turn among its node's events.
func (w *worker) timerEvent(t *Timer) entry {
	t.state = inWindow
	w.dueTimers = append(w.dueTimers, dueTimer{t, t.due})
	return entry{t.due, call{timerHandler, uint32(len(w.dueTimers) - 1)}}
}
