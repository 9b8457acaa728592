package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// A device's next packet most often needs the memory that its last one did. On a large fabric that has left the cache
// by then, so the device notes it for the fabric to load ahead.

// footprints remembers whose memory is noted, since most of it changes only with the QP.
type footprints struct {
	*fabric.Footprints
	sender, receiver *QP
}

// The places in a footprint of what moves on with each packet or request.
const (
	requestPlace = iota
	readPlace
	movingPlaces
)

func (q *QP) noteSending() {
	d := q.device
	if d.noted.sender != q {
		q.noteSender()
	}
	d.noted.Sending.Replace(readPlace, d.bus.NextRead())
	if q.cursor != q.admitted() {
		d.noted.Sending.Replace(requestPlace, prefetch.Of(q.requestAt(q.cursor)))
	}
}

// noteCompleting notes the request that the next response is for.
func (q *QP) noteCompleting() {
	if d := q.device; d.noted.sender == q && q.requests.Len() > 0 {
		d.noted.Response.Replace(requestPlace, prefetch.Of(q.requests.At(0)))
	}
}

func (q *QP) noteSender() {
	d := q.device
	d.noted.sender = q
	var room [16]uintptr
	room[requestPlace], room[readPlace] = prefetch.Of(q), prefetch.Of(q)
	lines := q.appendCommonLines(room[:movingPlaces])
	lines = prefetch.AppendLines(lines, prefetch.Of(&q.requester), prefetch.Of(&q.sendRing))
	if q.timer != nil {
		lines = append(lines, prefetch.Of(q.timer))
	}
	d.noted.Sending.Set(lines)
	d.noted.Response.Set(lines)
}

func (q *QP) noteReceiving(region *Region) {
	if d := q.device; d.noted.receiver != q {
		d.noted.receiver = q
		var room [16]uintptr
		lines := q.appendCommonLines(room[:0])
		if region != nil {
			lines = append(lines, prefetch.Of(region))
		}
		d.noted.Request.Set(lines)
	}
}

func (q *QP) appendCommonLines(lines []uintptr) []uintptr {
	d := q.device
	lines = prefetch.AppendLines(lines, prefetch.Of(d), prefetch.Of(&d.cores))
	lines = prefetch.AppendLines(lines, prefetch.Of(q), prefetch.Of(&q.requester))
	return append(lines, prefetch.Of(q.port))
}
