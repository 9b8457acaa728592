package perf

import (
	"context"
	"errors"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// Breakdown is where one message's latency goes. For a read or atomic, each part covers both ways.
type Breakdown struct {
	Post sim.Duration // The driver writes the WQE.
	// Announce is until the doorbell, or the WQE pushed by BlueFlame, has reached the card.
	Announce  sim.Duration
	BlueFlame bool
	WQEFetch  sim.Duration
	// PayloadFetch is that of the first packet, and any time for which the link later waits for the others.
	PayloadFetch sim.Duration
	Send         sim.Duration // The card's send pipeline.
	Wire         sim.Duration // Every packet's time on the first link, and the last one's way over the rest.
	Switch       sim.Duration // The last packet's time in switches.
	Delivery     sim.Duration // From its tail's arrival until the receiving program has seen the message.

	// Whole is measured on its own, from the post until then.
	Whole sim.Duration
}

// Explain follows the first message of a latency test.
func Explain(ctx context.Context, o Options) (Breakdown, error) {
	if !o.Test.IsLatency() {
		return Breakdown{}, errors.New("only the message of a latency test can be explained; choose one, such as write_lat")
	}
	o.Iterations = 1
	b, err := newBench(&o)
	if err != nil {
		return Breakdown{}, err
	}
	out, back := b.follow(o.Client), b.follow(o.Server)
	if err := b.pingPong(ctx, &o); err != nil {
		return Breakdown{}, err
	}

	// The test starts at time 0.
	parts := Breakdown{Whole: b.samples[0], BlueFlame: out.stages[hca.Pushed] != 0}
	var clock stopwatch
	clock.lap(&parts.Post, out.stages[hca.Posted])
	clock.lap(&parts.Announce, max(out.stages[hca.Pushed], out.stages[hca.Rung]))
	clock.lap(&parts.WQEFetch, out.stages[hca.WQEFetched])
	out.account(&parts, &clock)
	if server := b.server.HCA.Adapter(); o.Test.Fetches() {
		clock.lap(&parts.Delivery, clock.now.Add(server.ReceiveLatency))
		back.account(&parts, &clock)
		clock.lap(&parts.Delivery, sim.Time(parts.Whole))
	} else {
		// The server starts its answer as soon as it has seen the message. Half the round trip may differ from this
		// if the way back is another.
		parts.Whole = sim.Duration(back.stages[hca.Posted]) - server.PostTime
		clock.lap(&parts.Delivery, sim.Time(parts.Whole))
	}
	return parts, nil
}

// stopwatch shares out the time of a run.
type stopwatch struct {
	now sim.Time
}

// lap adds the time until a stage to a part. A stage that the message skipped has the time 0, and adds nothing.
func (s *stopwatch) lap(part *sim.Duration, until sim.Time) {
	*part += max(0, until.Sub(s.now))
	s.now = max(s.now, until)
}

// leg is what was seen of one host's message.
type leg struct {
	stages      map[hca.Stage]sim.Time
	first, last sim.Time     // When those packets started to leave.
	sending     sim.Duration // The link's time for all but the last,
	lastSending sim.Duration // and for that.
	packet      fabric.PacketID
	head        sim.Time // When the last packet's head reaches the next node.
	inSwitches  sim.Duration
	arrived     sim.Time
}

func (b *bench) follow(from topo.Endpoint) *leg {
	l, host := &leg{stages: map[hca.Stage]sim.Time{}}, b.HCA(from.Node)
	host.Probe(func(stage hca.Stage, at sim.Time) { l.stages[stage] = at })
	b.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward, fabric.Rx), func(e *fabric.Event) {
		if e.Packet.Origin() != from.Node || e.Packet.BTH.Opcode.Operation() == wire.Acknowledge {
			return
		}
		port := b.Fabric().Node(e.Node).Port(e.Port)
		switch {
		case e.Kind == fabric.Tx:
			if l.lastSending == 0 {
				l.first = e.At
			}
			l.sending += l.lastSending
			l.lastSending = port.WireTime(e.Packet.Size()) + host.Adapter().PacketGap
			l.last, l.packet, l.head, l.inSwitches = e.At, e.Packet.ID(), e.At.Add(port.Delay()), 0
		case e.Packet.ID() != l.packet:
		case e.Kind == fabric.Forward:
			l.inSwitches += e.At.Sub(l.head)
			l.head = e.At.Add(port.Delay())
		default:
			l.arrived = e.At
		}
	})
	return l
}

// account adds the time from the payload's fetch to the arrival of the last packet.
func (l *leg) account(parts *Breakdown, clock *stopwatch) {
	clock.lap(&parts.PayloadFetch, l.stages[hca.PayloadFetched])
	clock.lap(&parts.Send, l.first)
	clock.lap(&parts.Wire, l.first.Add(l.sending))
	if l.stages[hca.PayloadFetched] != 0 {
		clock.lap(&parts.PayloadFetch, l.last)
	}
	clock.lap(&parts.Switch, clock.now.Add(l.inSwitches))
	clock.lap(&parts.Wire, l.arrived)
}
