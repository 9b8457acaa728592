package fabric

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// sendLane is the sending side of one virtual lane of a port. It fills one cache line.
type sendLane struct {
	head, tail *Packet
	headSince  sim.Time // From when the first packet is both at the head of the queue and ready to leave.
	freeAt     sim.Time // When the last packet had left in full, or was dropped.
	waited     sim.Duration
	far        *receiveLane // The other end, if the port is cabled.
	sent       sentTraffic
	depth      int32  // The bytes in the queue.
	spent      blocks // Credits that have not come back, or that the far end still holds.
	headBlocks uint8  // The credits that the first packet needs. With headSince, it lets a port choose without loading that packet.
	flags      laneFlags
}

type laneFlags uint8

const (
	starved   laneFlags = 1 << iota // The head lacks credit, so the next credit must wake the port.
	peerHolds                       // The far end holds this lane's credits instead of sending them.
	spilled                         // Some of what the lane has sent is counted in the port's sentBefore.
)

// receiveLane is the receiving side of one virtual lane of a port. It fills half a cache line.
type receiveLane struct {
	held     [2]heldCredit // The older comes first. It is [cannotHold] unless the far end has [peerHolds].
	port     *Port
	received receivedTraffic
	used     blocks // The room that packets take in the buffer. VL 15 counts packets instead.
	heldDue  blocks // The sum of older held credits, which have all arrived by now.
}

// laneStore holds the lanes of all ports, by VL and then by the index of the port. Most runs use few VLs, so those of
// a VL are allocated when the first packet is queued on it, which may happen on any thread.
type laneStore struct {
	send    [wire.VL15 + 1][]sendLane
	receive [wire.VL15 + 1][]receiveLane
	opened  atomic.Uint32
	mutex   sync.Mutex
	meters  [wire.VL15 + 1]laneMeters // Only if metered is set.
	metered bool
}

// inUse returns the VLs that are allocated. The lanes of any other are empty, and have all their credit.
func (s *laneStore) inUse() laneSet { return laneSet(s.opened.Load()) }

// openLane makes sure that a VL is allocated.
func (f *Fabric) openLane(vl wire.VL) {
	if !f.lanes.inUse().has(vl) {
		f.allocateLane(vl)
	}
}

func (f *Fabric) allocateLane(vl wire.VL) {
	s := &f.lanes
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.inUse().has(vl) {
		s.send[vl], s.receive[vl] = make([]sendLane, len(f.ports)), make([]receiveLane, len(f.ports))
		for i := range f.ports {
			s.receive[vl][i] = receiveLane{held: nothingHeld, port: &f.ports[i]}
			f.ports[i].connectLane(vl)
		}
		if s.metered {
			f.allocateMeters(vl)
		}
		s.opened.Or(1 << vl)
	}
}

// connectLane points a lane of the port at the other end of its cable.
func (p *Port) connectLane(vl wire.VL) {
	if p.cabled() {
		p.sendLane(vl).far = &p.node.fabric.lanes.receive[vl][p.node.fabric.indexAt(p.far.Node(), p.far.Port())]
	}
}

func (p *Port) sendLane(vl wire.VL) *sendLane {
	return unchecked.At(p.node.fabric.lanes.send[vl&15], p.node.firstPort+uint32(p.number))
}

func (p *Port) receiveLane(vl wire.VL) *receiveLane {
	return &p.node.fabric.lanes.receive[vl&15][p.node.firstPort+uint32(p.number)]
}

// laneSet has a bit for each VL.
type laneSet uint16

const dataLanes laneSet = 1<<wire.VL15 - 1

func laneBit(vl wire.VL) laneSet { return 1 << (vl & 15) }

func (s laneSet) has(vl wire.VL) bool { return s&laneBit(vl) != 0 }

// first returns the lowest VL of a set that is not empty.
func (s laneSet) first() wire.VL { return wire.VL(bits.TrailingZeros16(uint16(s))) }

func (s laneSet) all(yield func(wire.VL) bool) {
	for s != 0 && yield(s.first()) {
		s &= s - 1
	}
}

// enqueue puts a packet at the end of a lane's queue, and reports whether it is now the head.
// If it is not, the port's choice of what to send next has not changed.
func (p *Port) enqueue(l *sendLane, vl wire.VL, packet *Packet) bool {
	last := l.tail
	l.tail = packet
	l.depth += int32(packet.size)
	if last != nil {
		last.next = packet
		return false
	}
	l.head, l.headSince, l.headBlocks = packet, packet.readyAt, packet.credits
	p.waiting |= laneBit(vl)
	return true
}

// dequeue removes the head of a lane's queue, which ends its wait.
func (p *Port) dequeue(l *sendLane, vl wire.VL, now sim.Time) *Packet {
	packet := l.head
	l.waited += l.headWait(now)
	l.depth -= int32(packet.size)
	l.flags &^= starved
	next := packet.next
	if l.head, packet.next = next, nil; next == nil {
		l.tail = nil
		p.waiting &^= laneBit(vl)
	} else {
		l.headSince, l.headBlocks = max(next.readyAt, now), next.credits
	}
	if p.flags&lacksCredit != 0 {
		p.waited += max(0, now.Sub(p.blockedAt))
		p.blockedAt, p.flags = sim.Never, p.flags&^lacksCredit
	}
	return packet
}

// headWait returns for how long the lane's first packet has been held up by lack of credit or by other lanes.
func (l *sendLane) headWait(now sim.Time) sim.Duration {
	return max(0, now.Sub(max(l.headSince, l.freeAt)))
}

// LaneStatus is the state of the sending side of one virtual lane of a port.
type LaneStatus struct {
	Queued int // The bytes of the packets that wait to be sent.
	Credit int // The bytes that the far end has room for, as far as the port has been told. VL 15 needs none.
	// Waited is the time since power-on for which a packet was ready but not sent, because the lane lacked credit or another had the link.
	Waited sim.Duration
}

// Lane returns the state of one of the port's lanes. It is the same in every engine.
func (p *Port) Lane(vl wire.VL) LaneStatus {
	if !p.node.fabric.lanes.inUse().has(vl) {
		return LaneStatus{Credit: int(p.capacity) * blockSize}
	}
	l := p.sendLane(vl)
	p.collectCredit(l, vl)
	status := LaneStatus{Queued: int(l.depth), Credit: int(p.capacity-l.spent) * blockSize, Waited: l.waited}
	if l.head != nil {
		status.Waited += l.headWait(p.node.sim.Now())
	}
	return status
}
