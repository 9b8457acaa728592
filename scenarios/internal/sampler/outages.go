package sampler

import (
	"slices"

	"github.com/ibfab/ibfab/scenarios/series"
	"github.com/ibfab/ibfab/sim"
)

// outages are the times during which one link was down. They count from time 0.
type outages struct {
	past   []series.Outage
	isDown bool
	since  sim.Duration
}

func (o *outages) begin(at sim.Duration) {
	if !o.isDown {
		o.isDown, o.since = true, at
	}
}

func (o *outages) end(at sim.Duration) {
	if !o.isDown {
		return
	}
	if o.isDown, o.past = false, append(o.past, series.Outage{From: o.since, Until: at}); len(o.past) > mostMarks {
		o.joinClosest()
	}
}

func (o *outages) joinClosest() {
	upAfter := func(i int) sim.Duration { return o.past[i+1].From - o.past[i].Until }
	closest := 0
	for i := range len(o.past) - 1 {
		if upAfter(i) < upAfter(closest) {
			closest = i
		}
	}
	o.past[closest].Until = o.past[closest+1].Until
	o.past = slices.Delete(o.past, closest+1, closest+2)
}
