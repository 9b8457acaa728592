package hca

import (
	"unsafe"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// BeforeWork is the driver's part of a [fabric.Forecaster]. It follows the way from a scheduled call to what that will use,
// a pointer at each stage.
func (i *interrupts) BeforeWork(stage fabric.Stage, e sim.Upcoming, lines *prefetch.List) {
	if stage == 1 {
		first := prefetch.Of(i)
		lines.AddFour(first, first+prefetch.Line, first+unsafe.Offsetof(i.verbs), first+unsafe.Offsetof(i.adapter)+unsafe.Offsetof(i.adapter.PostTime))
		return
	}
	if stage == 2 {
		lines.AddFour(prefetch.At(i.host.pending, e.Arg()), prefetch.At(i.host.unused, uint32(len(i.host.unused))), prefetch.Of(i.verbs), prefetch.Of(i.verbs)+prefetch.Line)
		return
	}
	switch work := &i.host.pending[e.Arg()]; {
	case stage == 3:
		lines.Add(prefetch.OfFunc(&work.call))
		lines.AddLines(prefetch.Of(work.cq), 3)
	case work.cq != nil:
		c := work.cq
		lines.AddFour(prefetch.Of(c.context), prefetch.Of(c.context)+prefetch.Line, prefetch.OfFunc(&c.spinner), c.ring.Address(c.polled))
		lines.AddLines(prefetch.Of(c.device), 3)
	case work.call != nil:
		lines.AddLines(prefetch.OfReceiver(&work.call), 2)
	}
}
