package calibrate

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// timing is a time of the adapter that perftest can show.
type timing struct {
	// names are its node settings. No test between two hosts tells the card's two pipelines apart, so those are one timing.
	names  []string
	fields func(*hca.Adapter) []*sim.Duration
	// spread is about how much real hosts differ in it. It makes the effects of different timings comparable.
	spread sim.Duration
	// least and most are the physical bounds.
	least, most sim.Duration
}

// packetGap is the index of the timing "packet_gap".
const packetGap = 0

// timings lists all that can be fitted on a link.
func timings(link wire.LinkRate) []timing {
	const ns, us = sim.Nanosecond, sim.Microsecond
	one := func(name string, spread, least, most sim.Duration, field func(*hca.Adapter) *sim.Duration) timing {
		return timing{[]string{name}, func(a *hca.Adapter) []*sim.Duration { return []*sim.Duration{field(a)} }, spread, least, most}
	}
	packet := 4096 * 8 * sim.Second / sim.Duration(link.BitsPerSecond())
	return []timing{
		packetGap: one("packet_gap", packet/10, 0, packet, func(a *hca.Adapter) *sim.Duration { return &a.PacketGap }),
		{
			[]string{"send_latency", "receive_latency"},
			func(a *hca.Adapter) []*sim.Duration { return []*sim.Duration{&a.SendLatency, &a.ReceiveLatency} },
			150 * ns, 40 * ns, 2 * us,
		},
		one("staging_time", 30*ns, 0, 500*ns, func(a *hca.Adapter) *sim.Duration { return &a.StagingTime }),
		one("pcie_read_latency", 150*ns, 100*ns, 3*us, func(a *hca.Adapter) *sim.Duration { return &a.PCIeReadLatency }),
		one("pcie_write_latency", 40*ns, 20*ns, 1*us, func(a *hca.Adapter) *sim.Duration { return &a.PCIeWriteLatency }),
		one("post_time", 80*ns, 10*ns, 2*us, func(a *hca.Adapter) *sim.Duration { return &a.PostTime }),
		one("blueflame_time", 25*ns, 2*ns, 500*ns, func(a *hca.Adapter) *sim.Duration { return &a.BlueFlameTime }),
		one("poll_time", 30*ns, 5*ns, 1*us, func(a *hca.Adapter) *sim.Duration { return &a.PollTime }),
	}
}

func (t *timing) of(a hca.Adapter) sim.Duration { return *t.fields(&a)[0] }

// moved returns a value that is so many spreads from another, within the bounds and to no more digits than a fit can tell.
func (t *timing) moved(from sim.Duration, spreads float64) sim.Duration {
	value, step := from+sim.Duration(spreads*float64(t.spread)), sim.Nanosecond
	if value < 20*sim.Nanosecond {
		step /= 10
	}
	return min(max((value+step/2)/step*step, t.least), t.most)
}

// spreadsBetween returns how far one value is above another.
func (t *timing) spreadsBetween(from, to sim.Duration) float64 {
	return float64(to-from) / float64(t.spread)
}

func (t *timing) isBound(value sim.Duration) bool { return value == t.least || value == t.most }
