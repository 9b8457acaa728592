package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// A device's next packet most often needs the memory that its last one did. On a large fabric that has left the cache
// by then, so the device notes it for the fabric to load ahead.

// footprints remembers whose memory is noted, since most of it changes only with the QP.
// The first places of a sender's footprints are kept for what moves on with each packet or request.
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

// noteWork notes the core's next write, and where that goes if it is another WQE of the last sender.
func (c *Core) noteWork() {
	if d := c.device; d.noted.sender != nil {
		requests, next := &d.noted.sender.requests, c.inFlight.Address(0)
		d.noted.DeviceWork.Replace(0, requests.Address(requests.Len()))
		d.noted.DeviceWork.Replace(1, next)
		d.noted.DeviceWork.Replace(2, next+prefetch.Line)
		d.noted.DeviceWork.Replace(3, prefetch.Of(c))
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
	note(&d.noted.DeviceWork, own, own, own, own, prefetch.Of(&d.cores))
}

func (q *QP) noteReceiving(region *Region) {
	if d := q.device; d.noted.receiver != q {
		d.noted.receiver = q
		q.note(&d.noted.Request, prefetch.Of(&q.requester), prefetch.Of(region), prefetch.OfFunc(&q.Delivered), prefetch.Of(q.port))
	}
}

// note sets a footprint to some addresses, what every packet needs of the device, and the QP up to an address.
func (q *QP) note(footprint *fabric.Footprint, end uintptr, first ...uintptr) {
	var room [16]uintptr
	d := q.device
	lines := prefetch.AppendLines(append(room[:0], first...), prefetch.Of(d), prefetch.Of(&d.cores))
	footprint.Set(prefetch.AppendLines(lines, prefetch.Of(q), end))
}
