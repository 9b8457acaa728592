package device

import "github.com/ibfab/ibfab/internal/prefetch"

// A device's next packet most often needs the memory that its last one did. On a large fabric that has left the cache
// by then, so the device notes it for the fabric to load ahead.

func (q *QP) noteSending() {
	d, set := q.device, &q.device.footprint.Sending
	set.Clear()
	set.AddSpan(prefetch.Of(d), prefetch.Of(&d.qps))
	set.AddSpan(prefetch.Of(q), prefetch.Of(&q.atomics))
	set.Add(prefetch.Of(q.port), d.bus.NextRead(), prefetch.Of(q.timer))
	if q.cursor != q.admitted() {
		set.Add(prefetch.Of(q.requestAt(q.cursor)))
	}
}

func (q *QP) noteReceiving(region *Region) {
	d, set := q.device, &q.device.footprint.Receiving
	set.Clear()
	set.AddSpan(prefetch.Of(d), prefetch.Of(&d.cores))
	set.AddSpan(prefetch.Of(q), prefetch.Of(&q.requester))
	set.AddSpan(prefetch.Of(&q.responder), prefetch.Of(&q.atomics))
	set.Add(prefetch.Of(q.port), prefetch.Of(q.port.Port)+2*prefetch.Line, prefetch.Of(region))
}
