package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Backlog returns how long the port's link needs for what lies ahead of one more packet on a lane, and for that packet.
// Ahead of it are the packet that is leaving, the queues of all lanes, and the bytes for which the lane's credit has not come back.
// It is the same in every engine.
func (p *Port) Backlog(vl wire.VL, packet *Packet) sim.Duration {
	bytes := packet.Size()
	if lanes := &p.node.fabric.lanes; lanes.inUse().has(vl) {
		if p.flags&mayHoldCredit != 0 {
			p.forbidHolding()
		}
		l := p.sendLane(vl)
		bytes += int(l.depth) + int(l.spent)*blockSize
	}
	for other := range (p.waiting &^ laneBit(vl)).all {
		bytes += int(p.sendLane(other).depth)
	}
	return max(0, p.busyUntil.Sub(p.node.sim.Now())) + p.WireTime(bytes)
}

// BeforeBacklog lists the memory that [Port.Backlog] needs for a lane of each of some ports.
func (n *Node) BeforeBacklog(ports []wire.PortNum, vl wire.VL, lines *prefetch.List) {
	all, lanes := n.fabric.ports, n.fabric.lanes.send[vl&15]
	for _, number := range ports {
		index := n.firstPort + uint32(number)
		lines.AddTwo(prefetch.At(all, index), prefetch.At(lanes, index))
	}
}

// Queued returns the bytes that wait on a lane which is in use. It is cheaper than [Port.Lane].
func (p *Port) Queued(vl wire.VL) int { return int(p.sendLane(vl).depth) }

// BufferTime returns how long a whole buffer of one lane takes to cross the port's link.
func (p *Port) BufferTime() sim.Duration { return p.WireTime(int(p.capacity)*blockSize) + p.delay }
