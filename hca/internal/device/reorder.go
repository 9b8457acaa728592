package device

import (
	"slices"
	"sort"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Under adaptive routing the packets of an RC connection can overtake each other. One that comes early is placed at once: its
// payload crosses PCIe, and its room in the port is free. But the transport acts on it, and its bytes become visible, only
// when the packets before it have come. That keeps completions, acknowledgements and the contents of memory in order.
//
// A gap may now be a packet that is merely late. So it counts as a loss only when it has lasted for some time.

// AdaptiveRouting is what adapters that can take packets out of order know of their subnet. They share it, so only the
// director may change it.
type AdaptiveRouting struct {
	// SLs are the service levels on which switches route adaptively.
	SLs wire.SLSet
	// Peers tells, by LID, whether a port's adapter can take packets out of order. It stands for what the ends of a connection tell each other.
	Peers []bool
	// ReorderTimeout is the least time for which a QP waits for a missing packet.
	ReorderTimeout sim.Duration
}

const (
	// maxEarly is how many packets can wait behind a gap, in each direction. With one more, the gap counts as a loss.
	maxEarly = 1 << 14
	// patienceFactor is how much longer a QP waits than the longest gap that it has seen closed without a repair.
	patienceFactor = 8
)

// reordering is the state of a QP whose packets are marked [wire.Reorderable].
type reordering struct {
	requests, responses earlyPackets
	longestGap          sim.Duration
	count               *uint64 // The QP's entry in [Device.outOfOrder].
	replaying           bool    // The packet in hand came early, and was placed then.
}

// earlyPackets are those of one direction that wait behind a gap.
type earlyPackets struct {
	packets []earlyPacket // In order of PSN.
	since   sim.Time      // When the wait for the packet that is now missing began.
	timer   *sim.Timer
}

// earlyPacket repeats the PSN of its packet, so that a search need not load each one.
type earlyPacket struct {
	psn  wire.PSN
	kept *fabric.Packet
}

// EnableAdaptiveRouting lets the device's RC connections use adaptive routing.
func (d *Device) EnableAdaptiveRouting(subnet *AdaptiveRouting) {
	d.adaptive, d.outOfOrder = subnet, map[wire.QPN]*uint64{}
}

// QPOutOfOrder returns how many packets have reached a QP before one that was sent earlier. Plain acknowledgements do not count.
func (d *Device) QPOutOfOrder(number wire.QPN) uint64 {
	if count := d.outOfOrder[number]; count != nil {
		return *count
	}
	return 0
}

// PortOutOfOrder returns the sum of [Device.QPOutOfOrder] over all QPs that a port has had.
func (d *Device) PortOutOfOrder(number wire.PortNum) uint64 {
	if p := d.ports.at(uint32(number - 1)); p != nil {
		return p.outOfOrder
	}
	return 0
}

func (q *QP) startReordering() {
	counts := q.device.outOfOrder
	if counts[q.number] == nil {
		counts[q.number] = new(uint64)
	}
	q.reorder = &reordering{count: counts[q.number]}
}

// considerReordering is given each request that names remote memory.
// It has a QP mark its packets from its first write or read on, if the subnet and the peer allow it.
// The sends and atomics that follow are marked too, because they can arrive before those, although their route is static.
func (q *QP) considerReordering(r *request) {
	subnet, peer := q.device.adaptive, int(q.path.LID)
	if q.reorder == nil && q.transport == wire.RC && !r.opcode.IsAtomic() && subnet.SLs.Has(q.path.SL) && peer < len(subnet.Peers) && subnet.Peers[peer] {
		q.startReordering()
	}
}

// joinReordering has a QP whose peer marks its packets do the same, and reports whether it can.
func (q *QP) joinReordering() bool {
	if q.device.adaptive != nil && q.transport == wire.RC {
		q.startReordering()
	}
	return q.reorder != nil
}

func (q *QP) takeInAnyOrder(p *fabric.Packet) {
	if p.BTH.Opcode.IsResponse() {
		q.takeResponseInAnyOrder(p)
	} else {
		q.takeRequestInAnyOrder(p)
	}
}

func (q *QP) takeRequestInAnyOrder(p *fabric.Packet) {
	early, expected, refusing := &q.reorder.requests, q.expected, q.refusing
	if q.isEarlyRequest(p) && q.keep(early, p, (*QP).requestsOverdue) {
		return
	}
	if q.takeRequest(p); q.expected != expected {
		q.replay(early, refusing, q.isEarlyRequest, func(next *fabric.Packet) { q.takeReliable(next) })
	}
}

func (q *QP) takeResponseInAnyOrder(p *fabric.Packet) {
	if q.requester == nil {
		q.port.Consume(p, q.device.clock.Now())
		return
	}
	early, acked, recovering := &q.reorder.responses, q.acked, q.recovering
	if q.isEarlyResponse(p) && q.keep(early, p, (*QP).responsesOverdue) {
		return
	}
	if q.port.Consume(p, q.takeResponse(p)); q.acked != acked {
		q.replay(early, recovering, q.isEarlyResponse, func(next *fabric.Packet) { q.takeResponse(next) })
	}
}

func follows(psn, other wire.PSN) bool { return psn != other && (psn-other)&mask24 < halfSequence }

func (q *QP) isEarlyRequest(p *fabric.Packet) bool { return follows(p.BTH.PSN, q.expected) }

// isEarlyResponse reports whether a response has passed one to a read or an atomic. Acknowledgements may pass each other.
func (q *QP) isEarlyResponse(p *fabric.Packet) bool {
	number := q.acked + sequence((p.BTH.PSN-q.acked.psn())&mask24)
	if q.state != ReadyToSend || number >= q.sent || number == q.acked {
		return false
	}
	for i := 0; q.requests.At(i).first < number; i++ {
		if r := q.requests.At(i); r.opcode.Fetches() || r.end() >= number {
			return r.opcode.Fetches()
		}
	}
	return false
}

// keep places and consumes a packet that has come early, unless it is not marked or there is no room for it.
// Overdue is called if the gap before it lasts too long.
func (q *QP) keep(early *earlyPackets, p *fabric.Packet, overdue func(*QP, *reordering)) bool {
	if p.BTH.Flags&wire.Reorderable == 0 || len(early.packets) == maxEarly {
		return false
	}
	d := q.device
	done := d.clock.Now()
	at := sort.Search(len(early.packets), func(i int) bool { return follows(early.packets[i].psn, p.BTH.PSN) })
	if at > 0 && early.packets[at-1].equals(p) {
		q.port.Consume(p, done)
		return true
	}
	early.packets = slices.Insert(early.packets, at, earlyPacket{p.BTH.PSN, p})
	if p.BTH.Opcode.Operation() != wire.Acknowledge {
		*q.reorder.count++
		q.port.outOfOrder++
	}
	if isPlacedEarly(p) {
		done = d.write(p.Len())
	}
	if early.timer == nil {
		state := q.reorder
		early.timer = d.clock.NewTimer(func() { overdue(q, state) })
	}
	if len(early.packets) == 1 {
		q.awaitMissing(early)
	}
	q.port.ConsumeAndKeep(p, done)
	return true
}

func (e earlyPacket) equals(p *fabric.Packet) bool {
	return p.BTH.PSN == e.psn && p.BTH.Opcode == e.kept.BTH.Opcode && p.AETH.Syndrome() == e.kept.AETH.Syndrome()
}

// isPlacedEarly holds for the payload of a write or a read response. That of a send has no buffer until its turn comes.
func isPlacedEarly(p *fabric.Packet) bool { return p.BTH.Opcode.MayAdapt() && p.Len() > 0 }

// place is [Device.write] for the payload of an RC packet, which may have crossed PCIe already.
func (q *QP) place(size int) (sent sim.Time) {
	d := q.device
	if q.reorder == nil || !q.reorder.replaying {
		return d.write(size)
	}
	d.landed = max(d.landed, d.clock.Now().Add(d.receiveLatency()))
	return d.clock.Now()
}

// replay follows a packet that was in order. It takes those that have waited for it, up to the next gap.
// Repaired tells that the packet had been asked for again.
func (q *QP) replay(early *earlyPackets, repaired bool, isEarly func(*fabric.Packet) bool, take func(*fabric.Packet)) {
	if len(early.packets) == 0 {
		return
	}
	d, state, taken := q.device, q.reorder, 0
	if !repaired {
		state.longestGap = max(state.longestGap, d.clock.Now().Sub(early.since))
	}
	const worthLoading = 6
	for _, e := range early.packets[:min(len(early.packets), worthLoading)] {
		prefetch.Now(prefetch.Of(e.kept))
	}
	for ; taken < len(early.packets) && q.state != Error && !isEarly(early.packets[taken].kept); taken++ {
		next := early.packets[taken].kept
		state.replaying = isPlacedEarly(next)
		take(next)
		state.replaying = false
		d.node.DiscardKept(next)
	}
	if early.packets = slices.Delete(early.packets, 0, taken); len(early.packets) == 0 {
		early.timer.Stop()
	} else {
		q.awaitMissing(early)
	}
}

// dropEarly lets go of the packets that wait behind a gap, for a QP that is being reset.
func (q *QP) dropEarly() {
	if q.reorder != nil {
		for _, e := range slices.Concat(q.reorder.requests.packets, q.reorder.responses.packets) {
			q.device.node.DiscardKept(e.kept)
		}
	}
}

func (q *QP) awaitMissing(early *earlyPackets) {
	early.since = q.device.clock.Now()
	early.timer.Start(max(q.device.adaptive.ReorderTimeout, patienceFactor*q.reorder.longestGap))
}

// requestsOverdue sends the NAK that a gap draws at once on a static route. The QP may have been reset since the timer started.
func (q *QP) requestsOverdue(state *reordering) {
	if q.reorder == state && q.state != Error && !q.refusing {
		q.refuse(wire.NAKSequence)
	}
}

func (q *QP) responsesOverdue(state *reordering) {
	if q.reorder == state && q.state == ReadyToSend && !q.recovering {
		q.retry()
		q.advance()
	}
}
