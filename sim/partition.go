package sim

import (
	"container/heap"

	"github.com/ibfab/ibfab/internal/prefetch"
)

// partition holds the pending work of nodes that run on one thread.
type partition struct {
	now Time
	// Events up to last go to near, and later ones to the wheel. In the reference engine that is all of them;
	// otherwise it is those that the running node makes for itself within the window.
	last    Time
	near    eventHeap
	timers  timerHeap
	engine  *Engine
	handled uint64
	index   int
	// lookahead is the engine's. partitionOf is too, but nil if there is only this one.
	lookahead   Duration
	partitionOf []uint16

	shared, own []func(Event) // The handlers of the engine, and of this partition's nodes.
	ahead       prefetch.Queue
	sorter      sorter
	dueTimers   []dueTimer
	outbox      []entry // For other partitions.
	requests    []stop

	wheel wheel    // The reference engine never turns it, so it stays empty.
	_     [64]byte // Keeps the next thread's fields off this one's cache lines.
}

func (p *partition) owns(node NodeID) bool {
	return p.partitionOf == nil || int(p.partitionOf[node]) == p.index
}

func (p *partition) add(e entry) {
	if e.at > p.last {
		p.wheel.add(e)
	} else if p.near.push(e); len(p.near) > mostSparse {
		p.engine.relieveHeap()
	}
}

// next returns a time before which the partition has no work.
func (p *partition) next() Time {
	next := p.wheel.next()
	if len(p.near) > 0 {
		next = p.near[0].at
	}
	if len(p.timers) > 0 {
		next = min(next, p.timers[0].queued.at)
	}
	return next
}

func (p *partition) handle(e Event) {
	p.now = e.at
	switch {
	case int(e.handler) < len(p.shared):
		p.handled++
		p.shared[e.handler](e)
	case e.handler == timerHandler:
		if d := p.dueTimers[e.arg]; d.timer.slot == inWindow && d.timer.due == d.due {
			p.fire(d.timer)
		}
	case e.handler != noHandler:
		p.handled++
		p.own[e.handler-nodeHandlers](e)
	}
}

func (p *partition) fire(t *Timer) {
	t.Stop()
	p.now = t.due.at
	p.handled++
	t.fire()
}

// runHeap runs events and timers before horizon one by one, as the reference engine does, and returns how many steps
// that took. It ends early at the budget, when too many are pending, or at a new stop, which may be before the horizon.
func (p *partition) runHeap(horizon Time, budget, mostPending int) (steps int) {
	for stops := len(p.engine.stops); ; {
		switch {
		case len(p.timers) > 0 && (len(p.near) == 0 || p.timers[0].queued.before(p.near[0].moment)):
			t := p.timers[0]
			if t.queued.at >= horizon {
				return steps
			}
			if !p.catchUp(t) {
				p.fire(t)
			}
		case len(p.near) == 0 || p.near[0].at >= horizon:
			return steps
		default:
			p.handle(p.near.pop().event())
		}
		if steps++; steps == budget || len(p.engine.stops) != stops || len(p.near) > mostPending {
			return steps
		}
	}
}

// catchUp moves the first timer back in the heap if its deadline has been put off, and reports whether it had.
func (p *partition) catchUp(first *Timer) bool {
	if first.queued == first.due {
		return false
	}
	first.queued = first.due
	heap.Fix(&p.timers, 0)
	return true
}

// runWindow runs the events and timers from start up to last, node by node, which is safe since no node can reach
// another so soon. Each node's state is then fetched into the cache once, and no big heap is needed.
func (p *partition) runWindow(start, last Time) {
	p.wheel.turnTo(start)
	for len(p.timers) > 0 && p.timers[0].queued.at <= last {
		if t := p.timers[0]; !p.catchUp(t) {
			t.Stop()
			p.wheel.add(p.timerEvent(t))
		}
	}
	events := p.wheel.take(&p.sorter)
	if p.wheel.slotOf(last+1) == p.wheel.first {
		events = p.wheel.putBackAfter(last, events)
	}
	p.last = last
	if p.engine.readAhead != nil && len(events) > worthReading {
		p.runReadingAhead(events)
	} else {
		p.run(events)
	}
	p.runNearBefore(lastKey)
	p.last = betweenWindows
	if len(p.dueTimers) > 0 {
		clear(p.dueTimers)
		p.dueTimers = p.dueTimers[:0]
	}
}

// run handles events of the window, and between them those that their nodes make for themselves within it.
func (p *partition) run(events []Upcoming) {
	for i := range events {
		p.ahead.Step()
		if len(p.near) > 0 {
			p.runNearBefore(events[i].key)
		}
		if e := events[i].within(p.last); int(e.handler) < len(p.shared) {
			p.now = e.at
			p.handled++
			p.shared[e.handler](e)
		} else {
			p.handle(e)
		}
	}
}

func (p *partition) runNearBefore(next key) {
	for len(p.near) > 0 && p.near[0].event().key < next {
		p.handle(p.near.pop().event())
	}
}

const betweenWindows Time = -1

// dueTimer is a timer that has an event in the running window. That is void if the timer is stopped or started again.
type dueTimer struct {
	timer *Timer
	due   moment
}

// timerEvent lets a timer that is due in the running window take its turn among its node's events.
func (p *partition) timerEvent(t *Timer) entry {
	t.slot = inWindow
	p.dueTimers = append(p.dueTimers, dueTimer{t, t.due})
	return entry{t.due, timerHandler, uint32(len(p.dueTimers) - 1)}
}
