package fabric

import (
	"math"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// reader loads what a window's events will need into the cache while earlier events run, since a large fabric does not
// fit there. Events pass through its stages in groups. Each stage follows the pointers in the memory that the stage
// before has asked for. A wrong guess costs only time.
//
// Plain loads in place of prefetches are simpler, and 7% faster on a quiet machine. They are slower by as much when others
// share its cache, and by up to a third at 8,192 hosts.
type reader struct {
	lines  prefetch.List
	groups [Stages]*readGroup // By the number of calls since their events came.

	atSwitches, atEnds Forecaster // Nil if no such node of the worker has one.
}

// readGroup holds a few events, sorted by what they need.
type readGroup struct {
	heads, tails       shortList[Arrival]
	relaying, starting shortList[Departure] // At switches, and at other nodes.
	work               shortList[Work]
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

// worthReading returns the size of the smallest window that is read ahead. Where all is in the cache anyway, reading adds a fifth to the time.
func (f *Fabric) worthReading() int {
	const bytesOfBusyPort, cacheSize, busyWindow = 700, 1 << 20, 48 // The bytes are with a port's packets and its share of an adapter.
	if len(f.ports)*bytesOfBusyPort < cacheSize {
		return math.MaxInt
	}
	return busyWindow
}

func (f *Fabric) readAhead(worker int, events []sim.Upcoming) []uintptr {
	r := &f.workers[worker].reader
	r.lines.Clear()
	r.advance()
	r.readPorts(f, r.groups[0], events)

	g := r.groups[1]
	r.readRoutes(g.heads.all())
	r.readQueueHeads(g.relaying.all(), &r.groups[0].relaying)
	r.readQueueHeads(g.starting.all(), &r.groups[0].starting)
	r.readEndNodes(g)

	g = r.groups[2]
	r.readExits(f, g.heads.all())
	r.readBehindHeads(g.relaying.all())
	r.readOwnPackets(g.starting.all())
	if f.lanes.metered {
		r.readMeters(f, g)
	}
	r.askModels()
	return r.lines.All()
}

// advance moves each group on by a stage, and makes the one that has passed them all the first.
func (r *reader) advance() {
	if r.groups[0] == nil {
		for age := range r.groups {
			r.groups[age] = new(readGroup)
		}
	}
	oldest := r.groups[Stages-1]
	copy(r.groups[1:], r.groups[:])
	r.groups[0] = oldest
}

func (r *reader) askModels() {
	for stage, g := range &r.groups {
		if r.atSwitches != nil {
			r.ask(r.atSwitches, Stage(stage), &g.heads, &g.relaying)
		}
		if r.atEnds == nil || g.tails.count|g.starting.count|g.work.count == 0 {
			continue
		}
		if r.ask(r.atEnds, Stage(stage), &g.tails, &g.starting); g.work.count != 0 {
			r.atEnds.BeforeWork(Stage(stage), g.work.all(), &r.lines)
		}
	}
}

func (r *reader) ask(models Forecaster, stage Stage, arrivals *shortList[Arrival], departures *shortList[Departure]) {
	if arrivals.count != 0 {
		models.BeforeArrivals(stage, arrivals.all(), &r.lines)
	}
	if departures.count != 0 {
		models.BeforeDepartures(stage, departures.all(), &r.lines)
	}
}

// readPorts sorts events, and asks for their nodes and ports, and for the packets or lanes that they name.
func (r *reader) readPorts(f *Fabric, g *readGroup, events []sim.Upcoming) {
	g.heads.count, g.tails.count, g.relaying.count, g.starting.count, g.work.count = 0, 0, 0, 0, 0
	for _, e := range events {
		known := unchecked.At(f.directory, uint32(e.Node()))
		index, node := known.firstPort+uint32(e.Port()), prefetch.At(f.nodes, uint32(e.Node()))
		switch kind := e.Kind(); {
		case kind == kindArrival:
			port := prefetch.At(f.ports, index)
			packet := f.packets.at(packetIndex(e.Arg()))
			if known.likelyExits != nil {
				r.lines.AddFour(prefetch.Of(packet), port, node, prefetch.Of(known.likelyExits))
				*g.heads.next() = Arrival{known, packet}
			} else {
				r.lines.AddFour(port, port+cacheLine, node, node+cacheLine)
				r.lines.AddLines(prefetch.Of(packet), 3) // The last line is for the next packet that is made of it.
				*g.tails.next() = Arrival{known, packet}
			}
		case kind == kindCredit || kind == kindWake:
			vl, list := credit(e.Arg()).vl(), &g.relaying
			p, l := unchecked.At(f.ports, index), unchecked.At(f.lanes.send[vl], index)
			r.lines.AddFour(prefetch.Of(p), prefetch.Of(p)+cacheLine, prefetch.Of(l), node)
			if known.likelyExits == nil {
				list = &g.starting
				r.lines.Add(node + cacheLine)
			}
			*list.next() = Departure{directoryEntry: known, Port: p, lane: l, VL: vl}
		case kind >= DeviceWork && known.likelyExits == nil:
			r.lines.AddLines(node, 2)
			*g.work.next() = Work{known, e}
		}
	}
}

// readRoutes asks for each packet's input buffer, and for its entry in the switch's table.
func (r *reader) readRoutes(heads []Arrival) {
	for _, h := range heads {
		r.lines.AddTwo(prefetch.At(*h.likelyExits, uint32(h.Packet.LRH.DLID)), prefetch.Of(h.Packet.buffer))
	}
}

// readEndNodes asks for the input buffers of end nodes, and for the rest of the packets that they will send.
func (r *reader) readEndNodes(g *readGroup) {
	for _, t := range g.tails.all() {
		r.lines.Add(prefetch.Of(t.Packet.buffer))
	}
	for i := range g.starting.all() {
		head := g.starting.items[i].lane.head
		r.lines.AddIf(prefetch.Of(head)+cacheLine, head != nil)
	}
}

// readExits asks for the port and the lane by which each packet will leave, guessing that it keeps its VL.
func (r *reader) readExits(f *Fabric, heads []Arrival) {
	for _, h := range heads {
		out := h.likelyExit()
		r.lines.AddTwo(prefetch.At(f.ports, out), prefetch.At(f.lanes.send[h.Packet.LRH.VL&15], out))
	}
}

// likelyExit returns the index in the fabric of the port by which a packet will most likely leave a switch.
func (a Arrival) likelyExit() uint32 {
	index := a.firstPort
	if exits, lid := *a.likelyExits, int(a.Packet.LRH.DLID); lid < len(exits) {
		index += uint32(exits[lid])
	}
	return index
}

// readQueueHeads asks for the packet that each lane will send, and for the credits that the far end holds for it.
// Other lanes that wait at the same port join the group behind, and so are one stage late.
func (r *reader) readQueueHeads(senders []Departure, behind *shortList[Departure]) {
	for i := range senders {
		s := &senders[i]
		r.lines.AddIfAny(prefetch.Of(s.lane.head))
		r.lines.AddIf(prefetch.Of(s.lane.far), s.lane.flags&peerHolds != 0)
		if rivals := s.Port.waiting &^ laneBit(s.VL); rivals != 0 && !s.rival {
			r.readRivals(s, rivals, behind)
		}
	}
}

func (r *reader) readRivals(named *Departure, rivals laneSet, behind *shortList[Departure]) {
	for vl := range rivals.all {
		l := named.Port.sendLane(vl)
		*behind.next() = Departure{directoryEntry: named.directoryEntry, Port: named.Port, lane: l, VL: vl, rival: true}
		r.lines.Add(prefetch.Of(l))
	}
}

// readBehindHeads asks for what the first packet of each queue at a switch needs when it leaves: the packet behind it,
// and the buffer that it frees, with that buffer's port.
func (r *reader) readBehindHeads(senders []Departure) {
	for i := range senders {
		if out, head := senders[i].Port, senders[i].lane.head; head != nil {
			r.lines.AddTwo(prefetch.Of(head.buffer), prefetch.Beside(out, int(head.inPort)-int(out.number)))
			r.lines.AddIfAny(prefetch.Of(head.next))
		}
	}
}

// readOwnPackets asks for the packet behind the first of each queue at an end node, and for the last, to which a new one will be linked.
func (r *reader) readOwnPackets(senders []Departure) {
	for i := range senders {
		if l := senders[i].lane; l.head != l.tail {
			r.lines.AddTwo(prefetch.Of(l.head.next), prefetch.Of(l.tail))
		}
	}
}

// readMeters asks for the meters of the lanes that packets will join or leave.
func (r *reader) readMeters(f *Fabric, g *readGroup) {
	meterOf := func(vl wire.VL, port uint32) uintptr { return prefetch.At(f.lanes.meters[vl&15].queues, port) }
	for _, h := range g.heads.all() {
		r.lines.Add(meterOf(h.Packet.LRH.VL, h.likelyExit()))
	}
	for _, senders := range [...][]Departure{g.relaying.all(), g.starting.all()} {
		for _, s := range senders {
			r.lines.Add(meterOf(s.VL, s.firstPort+uint32(s.Port.number)))
		}
	}
}
