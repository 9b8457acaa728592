package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// traffic counts packets in its high bits, and in the others their 4-byte words without the VCRC, as PortCounters does.
// It is one word to spare a port's cache lines, and spills into a tally before it is full.
type traffic int64

const wordBits = 40

type tally struct {
	packets, words uint64
}

// add reports whether the count must spill.
func (t *traffic) add(packet *Packet) (full bool) {
	*t += 1<<wordBits + traffic(packet.size/4)
	return *t < 0
}

func (t traffic) plus(spilt tally) tally {
	return tally{spilt.packets + uint64(t)>>wordBits, spilt.words + uint64(t)&(1<<wordBits-1)}
}

func (p *Port) countSent(packet *Packet) {
	if p.sent.add(packet) {
		p.sent, p.sentBefore = 0, p.sent.plus(p.sentBefore)
	}
}

func (p *Port) countReceived(packet *Packet) {
	if p.received.add(packet) {
		p.received, p.receivedBefore = 0, p.received.plus(p.receivedBefore)
	}
}

type errorCounts [attr.PerfCounters]uint64

// WaitTick is the unit of the PortXmitWait counter, which the standard leaves to the device.
const WaitTick = 4 * sim.Nanosecond

// Counter returns a count since power-on. It is never reset and does not saturate.
func (p *Port) Counter(counter wire.PerfCounter) uint64 {
	switch counter {
	case wire.PerfXmitData:
		return p.sent.plus(p.sentBefore).words
	case wire.PerfRcvData:
		return p.received.plus(p.receivedBefore).words
	case wire.PerfXmitPackets, wire.PerfUnicastXmitPackets:
		return p.sent.plus(p.sentBefore).packets
	case wire.PerfRcvPackets, wire.PerfUnicastRcvPackets:
		return p.received.plus(p.receivedBefore).packets
	case wire.PerfXmitWait:
		waited := p.waited
		if now := p.node.sim.Now(); p.blocked < now {
			waited += now.Sub(p.blocked)
		}
		return uint64((waited + WaitTick - 1) / WaitTick)
	}
	if p.errors == nil || int(counter) >= len(p.errors) {
		return 0
	}
	return p.errors[counter]
}

// Count adds one to a counter of errors, for a cause that only the node's model knows:
// a relay error, a constraint error, or a packet dropped at QP1. A detail counts in its total too.
func (p *Port) Count(counter wire.PerfCounter) {
	if p.errors == nil {
		p.errors = new(errorCounts)
	}
	p.errors[counter]++
	if total, isDetail := attr.TotalOf(counter); isDetail {
		p.errors[total]++
	}
}

// Totals is the work that a fabric has done.
type Totals struct {
	PacketHops     uint64 // Link crossings.
	DataPacketHops uint64 // Those by packets with a payload that is not a MAD.
}

// Totals returns the work done since power-on.
func (f *Fabric) Totals() (t Totals) {
	for i := range f.nodes {
		n := &f.nodes[i]
		t.DataPacketHops += n.dataHops
		for number := 1; number < len(n.ports); number++ {
			t.PacketHops += n.ports[number].Counter(wire.PerfRcvPackets)
		}
	}
	return t
}
