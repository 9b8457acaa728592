package fabric

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// watchers is who looks at events. Only the director changes it.
type watchers struct {
	watchHops bool // An observer or a fault needs to see packets leave ports.
	kinds     kindSet
	observers []*observer
	merged    []*bufferedEvent
}

type observer struct {
	matcher Matcher
	see     func(*Event)
}

// Observe has see called for each event that a matcher selects, until stop is called. Events come in the order
// of time and then node, one at a time, whatever the number of threads. An observer must change nothing in the fabric.
func (f *Fabric) Observe(matcher Matcher, see func(*Event)) (stop func()) {
	w, o := &f.watchers, &observer{matcher, see}
	f.engine.AfterWindow(f.mergeEvents)
	w.observers = append(slices.Clip(w.observers), o)
	f.reviewWatchers()
	return func() {
		w.observers = slices.DeleteFunc(slices.Clone(w.observers), func(other *observer) bool { return other == o })
		f.reviewWatchers()
	}
}

func (f *Fabric) reviewWatchers() {
	w := &f.watchers
	w.kinds = 0
	for _, o := range w.observers {
		w.kinds |= o.matcher.kinds()
	}
	faulty := slices.ContainsFunc(f.faults, func(fault *Fault) bool { return fault.active })
	w.watchHops = faulty || w.kinds&(1<<Tx|1<<Forward) != 0
}

// Observed reports whether anybody looks at events of a kind, so that a model can save the making of one.
func (n *Node) Observed(kind EventKind) bool { return n.fabric.watchers.kinds.has(kind) }

// Emit tells observers of something that happens now at this node. It sets the event's At and Node.
func (n *Node) Emit(e Event) {
	if n.Observed(e.Kind) {
		n.publish(n.stamp(e, nil))
	}
}

func (p *Port) emit(e Event, packet *Packet) {
	if n := p.node; n.Observed(e.Kind) {
		e.Port = p.number
		n.publish(n.stamp(e, packet))
	}
}

// stamp completes an event in the partition's one slot for it, so that passing it to callbacks allocates nothing.
func (n *Node) stamp(e Event, packet *Packet) *Event {
	slot := &n.partition.pending.current
	*slot = e
	slot.At, slot.Node = n.sim.Now(), n.Index()
	if packet != nil {
		slot.describe(packet, n.fabric)
	}
	return slot
}

func (n *Node) publish(e *Event) {
	inWindow := n.fabric.engine.InWindow()
	var kept *bufferedEvent
	for _, o := range n.fabric.watchers.observers {
		switch {
		case !o.matcher.Matches(e):
		case !inWindow:
			o.see(e)
		default:
			if kept == nil {
				kept = n.partition.pending.keep(e)
			}
			kept.observers = append(kept.observers, o)
		}
	}
}

// eventBuffer holds a partition's events until the end of the window, when they can be put in order.
type eventBuffer struct {
	current Event
	events  []*bufferedEvent // Those beyond used are spare.
	used    int
}

type bufferedEvent struct {
	Event
	observers []*observer
	packet    Packet
	mad       wire.MAD
}

func (b *eventBuffer) keep(e *Event) *bufferedEvent {
	if b.used == len(b.events) {
		b.events = append(b.events, new(bufferedEvent))
	}
	kept := b.events[b.used]
	b.used++
	kept.Event, kept.observers = *e, kept.observers[:0]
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
	merged := f.watchers.merged[:0]
	for i := range f.partitions {
		pending := &f.partitions[i].pending
		merged = append(merged, pending.events[:pending.used]...)
		pending.used = 0
	}
	f.watchers.merged = merged
	slices.SortStableFunc(merged, func(a, b *bufferedEvent) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Node, b.Node))
	})
	for _, kept := range merged {
		for _, o := range kept.observers {
			o.see(&kept.Event)
		}
	}
}
