package fabric

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibfab/ibfab/fabric/wire"
)

// Observe has see called for each event that a matcher selects, until stop is called. Events come in the order
// of time and then node, one at a time, whatever the number of threads. An observer must change nothing in the fabric.
// If the matcher names nodes, only those are slowed by it.
func (f *Fabric) Observe(matcher Matcher, see func(*Event)) (stop func()) {
	f.lastObserver++
	entry := indexEntry[func(*Event)]{&matcher, f.lastObserver, see}
	f.engine.AfterWindow(f.mergeEvents)
	f.observers.set(f, entry, true)
	return sync.OnceFunc(func() { f.observers.set(f, entry, false) })
}

// reviewWatchers notes which of the node's events observers and faults look for.
func (n *Node) reviewWatchers() {
	n.observed, n.faulted = n.fabric.observers.kindsAt(n.Index()), n.fabric.activeFaults.kindsAt(n.Index())
	if watches := (n.observed | n.faulted).has(Forward) || n.onForward != nil; watches != n.watchesForward {
		n.watchesForward = watches
		n.reviewPorts()
	}
}

// Observed reports whether anybody looks at the node's events of a kind, so that a model can save the making of one.
func (n *Node) Observed(kind EventKind) bool { return n.observed.has(kind) }

// Emit tells observers of something that happens now at this node. It sets the event's At and Node.
func (n *Node) Emit(e Event) {
	if n.Observed(e.Kind) {
		n.publish(n.completeEvent(e, nil))
	}
}

func (p *Port) emit(e Event, packet *Packet) {
	if n := p.node; n.Observed(e.Kind) {
		e.Port = p.number
		n.publish(n.completeEvent(e, packet))
	}
}

// completeEvent fills in an event, in the worker's one slot for it, so that passing it to callbacks allocates nothing.
func (n *Node) completeEvent(e Event, packet *Packet) *Event {
	slot := &n.worker.pending.current
	*slot = e
	slot.At, slot.Node = n.sim.Now(), n.Index()
	if packet != nil {
		slot.describe(packet, n.fabric)
	}
	return slot
}

// publish shows an event to its observers: at once, or at the end of the window if nodes are out of step.
func (n *Node) publish(e *Event) {
	w := n.worker
	w.observers = n.fabric.observers.find(w.observers[:0], e)
	switch {
	case len(w.observers) == 0:
	case n.fabric.engine.InWindow():
		kept := w.pending.keep(e)
		kept.observers = append(kept.observers[:0], w.observers...)
	default:
		for _, observer := range w.observers {
			observer.item(e)
		}
	}
}

// eventBuffer holds a worker's events until the end of the window, when they can be put in order.
type eventBuffer struct {
	current Event
	events  []*bufferedEvent // Those beyond used are spare.
	used    int
}

type bufferedEvent struct {
	Event
	observers []indexEntry[func(*Event)]
	packet    Packet
	mad       wire.MAD
}

func (b *eventBuffer) keep(e *Event) *bufferedEvent {
	if b.used == len(b.events) {
		b.events = append(b.events, new(bufferedEvent))
	}
	kept := b.events[b.used]
	b.used++
	kept.Event = *e
	switch {
	case e.Packet != nil:
		kept.packet.copyFrom(e.Packet)
		kept.Packet, kept.MAD = &kept.packet, kept.packet.MAD()
	case e.MAD != nil:
		kept.mad = *e.MAD
		kept.MAD = &kept.mad
	}
	return kept
}

func (f *Fabric) mergeEvents() {
	merged := f.merged[:0]
	for i := range f.workers {
		pending := &f.workers[i].pending
		merged = append(merged, pending.events[:pending.used]...)
		pending.used = 0
	}
	f.merged = merged
	slices.SortStableFunc(merged, func(a, b *bufferedEvent) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Node, b.Node))
	})
	for _, kept := range merged {
		for _, observer := range kept.observers {
			observer.item(&kept.Event)
		}
	}
}
