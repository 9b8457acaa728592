package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// A lane counts its traffic in one word for each direction, with packets in the high bits. That keeps the lane small, and
// a count cheap. When a word's sign bit is reached, its contents are moved to the port.
type (
	sentTraffic     int64 // The low bits count bytes.
	receivedTraffic int32 // The low bits count 4-byte words without the VCRC, as PortCounters does.
)

const sentShift, receivedShift = 39, 21

func (t *sentTraffic) add(packet *Packet) { *t += 1<<sentShift + sentTraffic(packet.size) }

func (t *receivedTraffic) add(packet *Packet) {
	*t += 1<<receivedShift + receivedTraffic(packet.size)>>2
}

// volume is a number of packets, and their size on the wire.
type volume struct {
	packets, bytes uint64
}

// tally is a number of packets, and their size as PortCounters gives it.
type tally struct {
	packets, words uint64
}

func (t receivedTraffic) plus(other tally) tally {
	return tally{other.packets + uint64(uint32(t)>>receivedShift), other.words + uint64(t&(1<<receivedShift-1))}
}

func (p *Port) spillReceived(l *receiveLane) {
	if l.received < 0 {
		l.received, p.receivedBefore = 0, l.received.plus(p.receivedBefore)
	}
}

func (p *Port) spillSent(l *sendLane, vl wire.VL) {
	if p.sentBefore == nil {
		p.sentBefore = new([wire.VL15 + 1]volume)
	}
	p.sentBefore[vl] = p.sentOn(l, vl)
	l.sent, l.flags = 0, l.flags|spilled
}

// sentOn returns what a lane of the port has sent since power-on.
func (p *Port) sentOn(l *sendLane, vl wire.VL) (total volume) {
	if l.flags&spilled != 0 {
		total = p.sentBefore[vl]
	}
	return volume{total.packets + uint64(l.sent)>>sentShift, total.bytes + uint64(l.sent&(1<<sentShift-1))}
}

// received returns the sum over the port's lanes.
func (p *Port) received() tally {
	total := p.receivedBefore
	for vl := range p.node.fabric.lanes.inUse().all {
		total = p.receiveLane(vl).received.plus(total)
	}
	return total
}

// sent returns the sum over the port's lanes.
func (p *Port) sent() (total tally) {
	const vcrcSize = 2
	for vl := range p.node.fabric.lanes.inUse().all {
		lane := p.sentOn(p.sendLane(vl), vl)
		total.packets += lane.packets
		total.words += (lane.bytes - vcrcSize*lane.packets) / 4
	}
	return total
}

type errorCounts [attr.PerfCounters]uint64

// WaitTick is the unit of the PortXmitWait counter, which the standard leaves to the device.
const WaitTick = 4 * sim.Nanosecond

// Counter returns a count since power-on. It is never reset and does not saturate.
func (p *Port) Counter(counter wire.PerfCounter) uint64 {
	switch counter {
	case wire.PerfXmitData:
		return p.sent().words
	case wire.PerfRcvData:
		return p.received().words
	case wire.PerfXmitPackets:
		return p.sent().packets
	case wire.PerfRcvPackets:
		return p.received().packets
	case wire.PerfUnicastXmitPackets:
		return p.sent().packets - p.Counter(wire.PerfMulticastXmitPackets)
	case wire.PerfUnicastRcvPackets:
		return p.received().packets - p.Counter(wire.PerfMulticastRcvPackets)
	case wire.PerfXmitWait:
		waited := p.waited
		if now := p.node.sim.Now(); p.blockedAt < now {
			waited += now.Sub(p.blockedAt)
		}
		return ticks(waited)
	}
	if p.errors == nil || int(counter) >= len(p.errors) {
		return 0
	}
	return p.errors[counter]
}

// Count adds one to a counter of errors or of multicast packets. A node's model calls it for a cause that only it knows:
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
