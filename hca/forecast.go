package hca

import (
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// BeforeWork is the driver's part of a device's forecast. It follows the way from a scheduled call to what that will use.
func (i *interrupts) BeforeWork(pass device.Pass, e sim.Upcoming) prefetch.Sum {
	switch work := &i.host.pending[e.Arg()]; {
	case pass == 1:
		return prefetch.One(work) + prefetch.One(&i.verbs) + prefetch.One(&i.adapter.PostTime) + prefetch.At(i.host.unused, len(i.host.unused)-1)
	case work.cq != nil:
		return work.cq.beforeLook(pass, i.verbs)
	case pass == 2:
		prefetch.Receiver(&work.call)
	}
	return 0
}

// beforeLook expects the program to poll the newest entry, and then to post to that entry's QP.
func (c *CQ) beforeLook(pass device.Pass, v *verbs) prefetch.Sum {
	number, sum := c.device.BeforePoll()
	place := int(number - device.FirstQP)
	if pass == 2 {
		prefetch.Receiver(&c.spinner)
		return sum + prefetch.Three(c) + prefetch.Two(c.context) + c.ring.Load(c.polled) + prefetch.At(v.qps, place)
	}
	if place >= len(v.qps) || v.qps[place] == nil {
		return 0
	}
	q := v.qps[place]
	sum += prefetch.One(q.qpShape) + prefetch.One(q.device) + prefetch.One(c.context.thread.core)
	if s := q.sends; s != nil {
		sum += prefetch.Two(s) + s.posted.Load(0)
	}
	if r := q.receives; r != nil {
		sum += prefetch.Two(r) + r.ids.Load(0)
	}
	return sum
}
