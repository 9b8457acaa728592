package fabric

import (
	"math/bits"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Meters keep what a time series needs beyond the lanes' own counters. They lie apart from the lanes, and exist only
// after [Fabric.StartMeters]. They read the same in every engine.

// Activity is what one lane of a port has done since its meter was last read.
type Activity struct {
	// Bytes and Packets count what began to leave.
	Bytes, Packets uint64
	// Busy is the time for which the lane had the link, and Wait that for which its next packet lacked credit.
	Busy, Wait sim.Duration
	// Queue is the most bytes that waited behind that packet.
	Queue uint32
	// Drops counts the packets that the port dropped, and Marks those on which it set FECN.
	Drops, Marks uint32
}

// laneMeters holds the meters of one VL, by the index of the port.
type laneMeters struct {
	queues []queueMeter
	totals []totalMeter
}

// queueMeter is the part of a lane's meter that each queued packet touches.
type queueMeter struct {
	starvedSince sim.Time // Since when the next packet has lacked credit, or sim.Never.
	wait         sim.Duration
	// depth is the most bytes that the lane has held, and behind those of them that were not its head's.
	depth, behind int32
}

// totalMeter is the other part.
type totalMeter struct {
	Activity
	taken volume // What the lane had sent when Activity last took that in.
}

// StartMeters gives every lane a meter. It must be called before any packet is sent.
func (f *Fabric) StartMeters() {
	f.lanes.metered = true
	for vl := range f.lanes.inUse().all {
		f.allocateMeters(vl)
	}
	for i := range f.ports {
		f.ports[i].setFlag(isMetered, true)
	}
}

func (f *Fabric) allocateMeters(vl wire.VL) {
	meters := laneMeters{make([]queueMeter, len(f.ports)), make([]totalMeter, len(f.ports))}
	for i := range meters.queues {
		meters.queues[i].starvedSince = sim.Never
	}
	f.lanes.meters[vl] = meters
}

func (p *Port) queueMeter(vl wire.VL) *queueMeter {
	return &p.node.fabric.lanes.meters[vl&15].queues[p.Index()]
}

func (p *Port) totalMeter(vl wire.VL) *totalMeter {
	return &p.node.fabric.lanes.meters[vl&15].totals[p.Index()]
}

// meter looks at the lanes that have packets, whenever the port has chosen what to send next.
// A queue is longest just before a packet leaves it, so no peak is missed.
func (p *Port) meter(now sim.Time) {
	for vl := range p.waiting.all {
		l, m := p.sendLane(vl), p.queueMeter(vl)
		m.noteQueue(l)
		if p.hasCredit(l, vl) {
			m.endWait(now)
		} else {
			m.starvedSince = min(m.starvedSince, max(now, l.headSince, l.freeAt))
		}
	}
}

// noteQueue ignores a lone packet, which some engines would not have queued.
func (m *queueMeter) noteQueue(l *sendLane) {
	if l.head != l.tail && l.depth > m.depth {
		m.depth, m.behind = l.depth, l.depth-int32(l.head.size)
	}
}

func (m *queueMeter) endWait(now sim.Time) {
	if m.starvedSince < now {
		m.wait += now.Sub(m.starvedSince)
	}
	m.starvedSince = sim.Never
}

// takeIn adds what a lane has sent since the last call, at the port's present rate.
func (m *totalMeter) takeIn(p *Port, l *sendLane, vl wire.VL) {
	sent := p.sentOn(l, vl)
	packets, bytes := sent.packets-m.taken.packets, sent.bytes-m.taken.bytes
	m.taken = sent
	m.Packets += packets
	m.Bytes += bytes
	m.Busy += p.totalWireTime(packets, bytes)
}

// totalWireTime is [Port.WireTime] for any number of packets.
func (p *Port) totalWireTime(packets, bytes uint64) sim.Duration {
	high, low := bits.Mul64(bytes+packets*uint64(p.framing), uint64(p.byteTime))
	return sim.Duration(high<<(64-byteTimeFraction) | low>>byteTimeFraction)
}

// settleMeters charges what has been sent so far at the present rate, before that changes.
func (p *Port) settleMeters() {
	if p.flags&isMetered == 0 {
		return
	}
	for vl := range p.node.fabric.lanes.inUse().all {
		p.totalMeter(vl).takeIn(p, p.sendLane(vl), vl)
	}
}

// countDrop counts a packet on the lane by which it came to the port, or by which it was to leave.
func (p *Port) countDrop(packet *Packet, reason DropReason) {
	vl := packet.LRH.VL
	if packet.flags&(buffered|sharesRoom) != 0 && packet.inPort != p.number && vl != wire.VL15 {
		vl = p.VLFrom(packet.inPort, packet.LRH.SL)
	}
	if reason == HOQ {
		p.countDetail(wire.PerfVLCongestion, uint8(vl), 1)
	}
	if p.flags&isMetered == 0 {
		return
	}
	p.node.fabric.openLane(vl)
	if p.totalMeter(vl).Drops++; reason == HOQ {
		p.queueMeter(vl).endWait(p.node.sim.Now())
	}
}

// CountMark notes that a switch has set FECN on a packet which leaves on a lane.
func (p *Port) CountMark(vl wire.VL) {
	if p.flags&isMetered != 0 {
		p.totalMeter(vl).Marks++
	}
}

// ReadMeters calls see for each lane that has done anything since the last call, in the order of node, port and VL.
// See borrows the activity. Only the director may call it.
func (f *Fabric) ReadMeters(see func(*Port, wire.VL, *Activity)) {
	now, inUse := f.engine.Now(), f.lanes.inUse()
	for i := range f.ports {
		for vl := range inUse.all {
			l, q, m := &f.lanes.send[vl][i], &f.lanes.meters[vl].queues[i], &f.lanes.meters[vl].totals[i]
			if f.ports[i].sentOn(l, vl) != m.taken || l.head != nil || m.Activity != (Activity{}) || q.wait != 0 || q.depth != 0 {
				m.Wait, m.Queue = q.read(l, now)
				m.read(&f.ports[i], l, vl, now, see)
			}
		}
	}
}

func (m *queueMeter) read(l *sendLane, now sim.Time) (wait sim.Duration, queue uint32) {
	if m.noteQueue(l); m.starvedSince < now {
		m.endWait(now)
		m.starvedSince = now
	}
	wait, queue = m.wait, uint32(m.behind)
	m.wait, m.depth, m.behind = 0, 0, 0
	return wait, queue
}

func (m *totalMeter) read(p *Port, l *sendLane, vl wire.VL, now sim.Time, see func(*Port, wire.VL, *Activity)) {
	m.takeIn(p, l, vl)
	var next Activity
	if l.freeAt > now { // The rest of a packet that is leaving belongs to the next reading.
		next.Busy = min(m.Busy, max(0, l.freeAt.Sub(now)-p.gap))
		m.Busy -= next.Busy
	}
	if m.Packets != 0 || m.Busy != 0 || m.Wait != 0 || m.Drops != 0 {
		see(p, vl, &m.Activity)
	}
	m.Activity = next
}
