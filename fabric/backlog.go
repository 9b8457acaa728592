package fabric

import (
	"math"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// LeastLoaded returns the one of some ports of a switch that has the least backlog for a packet which has come in by this port,
// or nil if the packet can leave by none. Of equals, it takes the first in a circle that starts at a port.
//
// The backlog is how long a link needs for the packet and what lies ahead of it: the packet that is leaving, the queues of
// all lanes, and the bytes for which the credit of the packet's lane has not come back. It is the same in every engine.
func (p *Port) LeastLoaded(packet *Packet, ports []wire.PortNum, start wire.PortNum) *Port {
	const turnBits = 8
	n := p.node
	lanes, now, sl := &n.fabric.lanes, n.sim.Now(), packet.LRH.SL
	least := sim.Duration(math.MaxInt64) // A backlog, and in its low bits the port's place in the circle.
	for _, number := range ports {
		out := &n.ports[number]
		vl := out.VLFrom(p.number, sl)
		if out.state != wire.PortActive || out == p || vl == wire.VL15 {
			continue
		}
		bytes := packet.Size()
		if out.flags&mayHoldCredit != 0 || out.waiting&^laneBit(vl) != 0 || !lanes.inUse().has(vl) {
			bytes += out.bytesAhead(vl)
		} else {
			bytes += unchecked.At(lanes.send[vl&15], n.firstPort+uint32(number)).bytesAhead()
		}
		backlog := max(0, out.busyUntil.Sub(now)) + out.WireTime(bytes)
		least = min(least, backlog<<turnBits|sim.Duration(number-start))
	}
	if least == math.MaxInt64 {
		return nil
	}
	return &n.ports[start+wire.PortNum(least)]
}

func (l *sendLane) bytesAhead() int { return int(l.depth) + int(l.spent)*blockSize }

// bytesAhead is [sendLane.bytesAhead] for a lane that may not be in use, whose far end may hold credits, or that has rivals.
func (p *Port) bytesAhead(vl wire.VL) (bytes int) {
	if p.flags&mayHoldCredit != 0 {
		p.forbidHolding()
	}
	if p.node.fabric.lanes.inUse().has(vl) {
		bytes = p.sendLane(vl).bytesAhead()
	}
	for other := range (p.waiting &^ laneBit(vl)).all {
		bytes += int(p.sendLane(other).depth)
	}
	return bytes
}

// Queued returns the bytes that wait on a lane which is in use. It is cheaper than [Port.Lane].
func (p *Port) Queued(vl wire.VL) int { return int(p.sendLane(vl).depth) }

// BufferTime returns how long a whole buffer of one lane takes to cross the port's link.
func (p *Port) BufferTime() sim.Duration { return p.WireTime(int(p.capacity)*blockSize) + p.delay }
