package fabric

import (
	"math"

	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// reader loads what a few events will need into the cache just before they run, since a large fabric does not fit there.
// It goes through the events several times, and each pass follows the pointers in what the one before has loaded.
// A wrong guess costs only time.
type reader struct {
	heads, tails       shortList[Arrival] // At switches, and at other nodes.
	relaying, starting shortList[Departure]
	work               shortList[Work]

	atSwitches, atEnds Forecaster // Nil if no such node of the worker has one.
	sum                prefetch.Sum
}

// shortList is a list that is added to without a check of its length. When it is full, new items overwrite the oldest.
type shortList[T any] struct {
	count uint
	items [sim.ReadAheadSpan]T
}

func (l *shortList[T]) all() []T { return l.items[:min(l.count, uint(len(l.items)))] }

func (l *shortList[T]) next() *T {
	l.count++
	return &l.items[(l.count-1)%uint(len(l.items))]
}

// worthReading returns the size of the smallest window that is read ahead. Where all is in the cache anyway, reading adds a tenth to the time.
func (f *Fabric) worthReading() int {
	const bytesOfBusyPort, cacheSize, busyWindow = 700, 1 << 20, 48 // The bytes are with a port's packets and its share of an adapter.
	if len(f.ports)*bytesOfBusyPort < cacheSize {
		return math.MaxInt
	}
	return busyWindow
}

func (f *Fabric) readAhead(worker int, events []sim.Upcoming) {
	r := &f.workers[worker].reader
	r.sortEvents(f, events)
	if heads := r.heads.all(); r.heads.count|r.relaying.count != 0 {
		r.sum += readHeads(heads) + readLanes(r.relaying.all()) + readRoutes(heads) + readQueueHeads(&r.relaying)
		r.sum += f.readExits(heads) + readBehindHeads(r.relaying.all())
		if r.atSwitches != nil {
			r.sum += r.atSwitches.Forecast(heads, r.relaying.all(), nil)
		}
	}
	if r.tails.count|r.starting.count|r.work.count != 0 {
		r.sum += readTails(r.tails.all()) + readLanes(r.starting.all()) + readQueueHeads(&r.starting) + readOwnPackets(r.starting.all())
		r.sum += r.readEndNodes()
		if r.atEnds != nil {
			r.sum += r.atEnds.Forecast(r.tails.all(), r.starting.all(), r.work.all())
		}
	}
	if f.lanes.metered {
		r.sum += r.readMeters(f)
	}
}

// sortEvents lists the events by what they need.
func (r *reader) sortEvents(f *Fabric, events []sim.Upcoming) {
	r.heads.count, r.tails.count, r.relaying.count, r.starting.count, r.work.count = 0, 0, 0, 0, 0
	for _, e := range events {
		known := unchecked.At(f.directory, uint32(e.Node()))
		index := known.firstPort + uint32(e.Port())
		switch kind := e.Kind(); {
		case kind == kindArrival:
			list := &r.heads
			if known.likelyExits == nil {
				list = &r.tails
			}
			*list.next() = Arrival{known, unchecked.At(f.ports, index), f.packets.at(packetIndex(e.Arg()))}
		case kind == kindCredit || kind == kindWake:
			vl, list := credit(e.Arg()).vl(), &r.relaying
			if known.likelyExits == nil {
				list = &r.starting
			}
			*list.next() = Departure{known, unchecked.At(f.ports, index), unchecked.At(f.lanes.send[vl], index), vl}
		case kind >= DeviceWork && known.likelyExits == nil:
			*r.work.next() = Work{known, e}
		}
	}
}

// readHeads loads the packets that reach switches, with their ports, their nodes and the way to their tables.
func readHeads(heads []Arrival) (sum prefetch.Sum) {
	for _, h := range heads {
		sum += prefetch.One(h.Packet) + prefetch.One(h.port) + prefetch.One(h.known.node) + prefetch.One(h.known.likelyExits)
	}
	return sum
}

// readTails loads the packets that reach end nodes, with their ports. A packet's last line is for the next that is made of it.
func readTails(tails []Arrival) (sum prefetch.Sum) {
	for _, t := range tails {
		sum += prefetch.Three(t.Packet) + prefetch.Two(t.port) + prefetch.Two(t.known.node)
	}
	return sum
}

// readLanes loads the lanes that are to send, with their ports and nodes.
func readLanes(senders []Departure) (sum prefetch.Sum) {
	for i := range senders {
		s := &senders[i]
		sum += prefetch.One(s.lane) + prefetch.Two(s.Port) + prefetch.One(s.known.node)
	}
	return sum
}

// readRoutes loads each packet's input buffer, and its entry in the switch's table.
func readRoutes(heads []Arrival) (sum prefetch.Sum) {
	for _, h := range heads {
		sum += prefetch.One(h.Packet.buffer) + prefetch.At(*h.known.likelyExits, int(h.Packet.LRH.DLID))
	}
	return sum
}

// readExits loads the port and the lane by which each packet will leave, guessing that it keeps its VL.
func (f *Fabric) readExits(heads []Arrival) (sum prefetch.Sum) {
	for _, h := range heads {
		out := h.likelyExit()
		sum += prefetch.One(unchecked.At(f.ports, out)) + prefetch.One(unchecked.At(f.lanes.send[h.Packet.LRH.VL&15], out))
	}
	return sum
}

// likelyExit returns the index in the fabric of the port by which a packet will most likely leave a switch.
func (a Arrival) likelyExit() uint32 {
	if exits, lid := *a.known.likelyExits, int(a.Packet.LRH.DLID); lid < len(exits) && exits[lid] <= a.known.lastPort {
		return a.known.firstPort + uint32(exits[lid])
	}
	return a.known.firstPort
}

// readEndNodes loads the input buffers of end nodes, and what is left of the nodes themselves.
func (r *reader) readEndNodes() (sum prefetch.Sum) {
	for _, t := range r.tails.all() {
		sum += prefetch.One(t.Packet.buffer)
	}
	for _, s := range r.starting.all() {
		sum += prefetch.One(&s.known.node.worker)
	}
	for _, w := range r.work.all() {
		sum += prefetch.Two(w.known.node)
	}
	return sum
}

// readQueueHeads loads the packet that each lane will send, and the credits that the far end holds for it.
// Other lanes that wait at the same port join the list.
func readQueueHeads(senders *shortList[Departure]) (sum prefetch.Sum) {
	for _, s := range senders.all() {
		for vl := range (s.Port.waiting &^ laneBit(s.VL)).all {
			l := s.Port.sendLane(vl)
			sum += prefetch.One(l)
			*senders.next() = Departure{s.known, s.Port, l, vl}
		}
	}
	for _, s := range senders.all() {
		if sum += prefetch.IfAny(s.lane.head); s.lane.flags&peerHolds != 0 {
			sum += prefetch.One(s.lane.far)
		}
	}
	return sum
}

// readBehindHeads loads what the first packet of each queue at a switch needs when it leaves: the packet behind it,
// and the buffer that it frees, with that buffer's port.
func readBehindHeads(senders []Departure) (sum prefetch.Sum) {
	for i := range senders {
		if head := senders[i].lane.head; head != nil && head.flags&buffered != 0 {
			sum += prefetch.IfAny(head.next) + prefetch.One(head.buffer.port)
		}
	}
	return sum
}

// readOwnPackets loads the rest of the first packet of each queue at an end node, the one behind it, and the last, to which a new one will be linked.
func readOwnPackets(senders []Departure) (sum prefetch.Sum) {
	for i := range senders {
		if l := senders[i].lane; l.head != nil {
			sum += prefetch.Two(l.head) + prefetch.IfAny(l.head.next) + prefetch.One(l.tail)
		}
	}
	return sum
}

// readMeters loads the meters of the lanes that packets will join or leave.
func (r *reader) readMeters(f *Fabric) (sum prefetch.Sum) {
	for _, h := range r.heads.all() {
		sum += prefetch.At(f.lanes.meters[h.Packet.LRH.VL&15].queues, int(h.likelyExit()))
	}
	for _, senders := range [...][]Departure{r.relaying.all(), r.starting.all()} {
		for _, s := range senders {
			sum += prefetch.One(s.Port.queueMeter(s.VL))
		}
	}
	return sum
}
