package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// On a large fabric, a device's state has left the processor's cache by the time of its next packet. That packet most
// often needs the same memory as the last one. So the device notes those addresses, in one footprint for each kind of
// event, and the fabric prefetches them shortly before such an event runs. None of this changes a result.

// footprints remembers the QPs whose addresses are noted, since most addresses need noting again only when the QP changes.
// The first few places of a sender's footprints hold the addresses that change with every packet or request.
type footprints struct {
	*fabric.Footprints
	sender, receiver *QP
}

func (q *QP) noteSending() {
	d := q.device
	if d.noted.sender != q {
		q.noteSender()
	}
	d.noted.Sending.Replace(0, q.requests.Address(int(q.cursor-q.completed)))
	d.noted.Sending.Replace(1, d.bus.NextRead())
}

// noteCompleting notes the request that the next response is for.
func (q *QP) noteCompleting() {
	if d := q.device; d.noted.sender == q {
		d.noted.Response.Replace(0, q.requests.Address(0))
	}
}

// noteWork notes the core's next register write, and the place of the request that it brings if it is the last sender's.
func (c *Core) noteWork() {
	if d := c.device; d.noted.sender != nil {
		requests, next := &d.noted.sender.requests, c.inFlight.Address(0)
		d.noted.DeviceWork.Replace(0, requests.Address(requests.Len()))
		d.noted.DeviceWork.Replace(1, next)
		d.noted.DeviceWork.Replace(2, next+prefetch.Line)
		d.noted.DeviceWork.Replace(3, prefetch.Of(c))
		d.noted.DeviceWork.Replace(4, d.noted.sender.sendLandings.Address(0))
	}
}

func (q *QP) noteSender() {
	d, own := q.device, prefetch.Of(q)
	d.noted.sender = q
	note := func(footprint *fabric.Footprint, others ...uintptr) {
		q.note(footprint, prefetch.Of(&q.recvCQ), others...)
	}
	note(&d.noted.Sending, own, own, prefetch.Of(q.timer), prefetch.Of(q.port))
	note(&d.noted.Response, own, prefetch.Of(q.timer), prefetch.Of(q.sendCQ), prefetch.Of(q.port))
	note(&d.noted.DeviceWork, own, own, own, own, own, prefetch.Of(&d.cores), prefetch.Of(&q.sendLandings))
}

func (q *QP) noteReceiving(region *Region) {
	if d := q.device; d.noted.receiver != q {
		d.noted.receiver = q
		q.note(&d.noted.Request, prefetch.Of(&q.requester), prefetch.Of(region), prefetch.OfFunc(&q.Delivered), prefetch.Of(q.port))
	}
}

// note sets a footprint to the addresses first, then the device's fields that every packet needs, then the QP's up to end.
func (q *QP) note(footprint *fabric.Footprint, end uintptr, first ...uintptr) {
	var room [24]uintptr
	d := q.device
	lines := prefetch.AppendLines(append(room[:0], first...), prefetch.Of(d), prefetch.Of(&d.cores))
	footprint.Set(prefetch.AppendLines(lines, prefetch.Of(q), end))
}
