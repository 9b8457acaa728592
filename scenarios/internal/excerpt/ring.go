package excerpt

import (
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
)

// keptEvent is a copy of an event that outlives the call in which it was seen.
type keptEvent struct {
	event  fabric.Event
	packet fabric.Packet
	mad    wire.MAD
}

// Ring keeps the latest events.
type Ring struct {
	Size   int
	events []*keptEvent
	oldest int
}

// Add keeps a copy of an event, in place of the oldest if the ring is full.
func (r *Ring) Add(e *fabric.Event) {
	var kept *keptEvent
	if len(r.events) < r.Size {
		kept = new(keptEvent)
		r.events = append(r.events, kept)
	} else {
		kept, r.oldest = r.events[r.oldest], (r.oldest+1)%r.Size
	}
	kept.event = *e
	kept.event.Cycle, kept.event.PKeys = slices.Clone(e.Cycle), slices.Clone(e.PKeys)
	if e.Packet != nil {
		kept.packet = *e.Packet
		kept.event.Packet = &kept.packet
	}
	if e.MAD != nil {
		kept.mad = *e.MAD
		kept.event.MAD = &kept.mad
	}
}

// Each visits the events from the oldest on.
func (r *Ring) Each(visit func(*fabric.Event)) {
	for i := range r.events {
		visit(&r.events[(r.oldest+i)%len(r.events)].event)
	}
}
