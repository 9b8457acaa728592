package sim

import "container/heap"

// Timer calls a function on its node at a deadline. It suits time-outs, which are long and mostly restarted or
// stopped before they fire: timers have a heap of their own, and putting a deadline off is only a store.
//
// A node's timers that are due together fire in the order they were started, after its events of that time.
type Timer struct {
	node Node
	fire func()
	due  moment
	// queued is the timer's place in the heap. It is never after due, and catches up when it reaches the top.
	queued moment
	slot   int
}

// The slots of a timer that is not in the heap.
const (
	stopped  = -1
	inWindow = -2 // It has an event in the running window.
)

// NewTimer returns a stopped timer.
func (n *Node) NewTimer(fire func()) *Timer {
	return &Timer{node: *n, fire: fire, slot: stopped}
}

// Start sets the timer to fire after a delay, in place of any deadline that it had.
func (t *Timer) Start(after Duration) {
	t.StartAt(t.node.Now().Add(after))
}

// StartAt is [Timer.Start] for a deadline that is not past.
func (t *Timer) StartAt(deadline Time) {
	if deadline < t.node.Now() {
		Broken("node %d started a timer for %v, which is past", t.node.id, deadline)
	}
	t.due = t.node.deadline(deadline)
	switch w := t.node.worker; {
	case deadline <= w.last && w.engine.InWindow():
		t.Stop()
		w.near.push(w.timerEvent(t))
	case t.slot < 0:
		t.queued = t.due
		heap.Push(&w.timers, t)
	case t.due.before(t.queued):
		t.queued = t.due
		heap.Fix(&w.timers, t.slot)
	}
}

// Stop keeps the timer from firing. It may be stopped already.
func (t *Timer) Stop() {
	if t.slot >= 0 {
		heap.Remove(&t.node.worker.timers, t.slot)
	}
	t.slot = stopped
}

// Running reports whether the timer is yet to fire.
func (t *Timer) Running() bool { return t.slot != stopped }

type timerHeap []*Timer

func (h *timerHeap) Len() int           { return len(*h) }
func (h *timerHeap) Less(i, j int) bool { return (*h)[i].queued.before((*h)[j].queued) }

func (h *timerHeap) Swap(i, j int) {
	timers := *h
	timers[i], timers[j] = timers[j], timers[i]
	timers[i].slot, timers[j].slot = i, j
}

func (h *timerHeap) Push(x any) {
	t, _ := x.(*Timer)
	t.slot = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.slot = nil, stopped
	*h = (*h)[:last]
	return t
}
