package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// reader loads what a window's events will need into the cache while earlier events run, since a large fabric does not
// fit there. Events pass through its stages in groups. Each stage follows the pointers in the memory that the stage
// before has asked for. A wrong guess costs only time.
type reader struct {
	lines  prefetch.List
	groups [4]readGroup // One for each stage, rounded up to a power of two.
	newest uint
}

const readStages = 3

// readGroup holds a few events, sorted by what they need.
type readGroup struct {
	heads   shortList[headAtSwitch]
	senders shortList[sender]
	ends    shortList[workAtEnd]
}

// headAtSwitch is the arrival of a packet at a switch.
type headAtSwitch struct {
	node   *Node
	packet *Packet
	in     uint32 // The port's index in the fabric.
	exit   *wire.PortNum
}

// sender is a lane whose port is woken or given credit, and so will most likely send.
type sender struct {
	node *Node
	lane *sendLane
	port uint32 // Its index in the fabric.
	vl   wire.VL
}

// workAtEnd is an end node's device work, or the arrival of a packet there.
type workAtEnd struct {
	node      *Node
	packet    *Packet
	in        uint32
	footprint *Footprint
}

// shortList is a list that is added to without a check of its length. When it is full, new items overwrite the oldest.
type shortList[T any] struct {
	count uint
	items [16]T
}

func (l *shortList[T]) all() []T { return l.items[:min(l.count, uint(len(l.items)))] }

func (l *shortList[T]) next() *T {
	l.count++
	return &l.items[(l.count-1)%uint(len(l.items))]
}

func (f *Fabric) readAhead(worker int, events []sim.Upcoming) []uintptr {
	r := &f.workers[worker].reader
	r.newest++
	stage := func(age uint) *readGroup { return &r.groups[(r.newest-age)%uint(len(r.groups))] }
	r.lines.Clear()
	r.readPorts(f, stage(0), events)

	r.readRoutes(f, stage(1).heads.all())
	r.readQueueHeads(f, stage(1).senders.all())
	r.findFootprints(f, stage(1).ends.all())

	r.readExits(f, stage(2).heads.all())
	r.readBehindHeads(f, stage(2).senders.all())
	r.readFootprints(stage(2).ends.all())
	return r.lines.All()
}

func (r *reader) readPorts(f *Fabric, g *readGroup, events []sim.Upcoming) {
	g.heads.count, g.senders.count, g.ends.count = 0, 0, 0
	for _, e := range events {
		n, index := &f.nodes[e.Node()], f.firstPort[e.Node()]+uint32(e.Port())
		switch e.Kind() {
		case kindHead:
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.heads.next() = headAtSwitch{node: n, packet: packet, in: index}
			r.lines.AddThree(prefetch.At(f.ports, index), prefetch.Of(packet), prefetch.Of(n))
			continue
		case kindTail:
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.ends.next() = workAtEnd{node: n, packet: packet, in: index}
			r.lines.AddLines(prefetch.At(f.ports, index), 2)
			r.lines.AddLines(prefetch.Of(packet), 2)
		case kindCredit, kindWake:
			vl := credit(e.Arg()).vl()
			l := &f.lanes.send[vl][index]
			*g.senders.next() = sender{n, l, index, vl}
			r.lines.AddThree(prefetch.At(f.ports, index), prefetch.At(f.ports, index)+cacheLine, prefetch.Of(l))
		case DeviceWork:
			*g.ends.next() = workAtEnd{node: n}
		}
		r.lines.AddLines(prefetch.Of(n), 2)
	}
}

// readRoutes asks for each packet's input buffer, and for its entry in the switch's table.
func (r *reader) readRoutes(f *Fabric, heads []headAtSwitch) {
	for i := range heads {
		h := &heads[i]
		if table, route := h.node.likelyExits, &h.packet.LRH; table != nil && int(route.DLID) < len(*table) {
			h.exit = &(*table)[route.DLID]
			r.lines.AddTwo(prefetch.Of(h.exit), prefetch.At(f.lanes.receive[route.VL&15], h.in))
		}
	}
}

// readExits asks for the port and the lane by which each packet will leave, guessing that it keeps its VL.
func (r *reader) readExits(f *Fabric, heads []headAtSwitch) {
	for i := range heads {
		if h := &heads[i]; h.exit != nil && *h.exit <= h.node.lastPort {
			index := h.node.firstPort + uint32(*h.exit)
			r.lines.AddTwo(prefetch.At(f.ports, index), prefetch.At(f.lanes.send[h.packet.LRH.VL&15], index))
		}
	}
}

// readQueueHeads asks for the packet that each sender will send, and for the credits that the far end holds for it.
func (r *reader) readQueueHeads(f *Fabric, senders []sender) {
	for _, s := range senders {
		if p := &f.ports[s.port]; p.flags&mayHoldCredit != 0 {
			r.lines.Add(prefetch.At(f.lanes.receive[s.vl&15], f.firstPort[p.peerNode]+uint32(p.peerPort)))
		}
		head := prefetch.Of(s.lane.head)
		if n := s.node; n.footprints == nil {
			r.lines.AddIfAny(head)
		} else if head != 0 {
			r.lines.AddLines(head, 2)
			r.lines.AddLines(prefetch.Of(&n.footprints.Sending), 2)
			r.lines.AddTwo(prefetch.Of(s.lane.tail), prefetch.OfFunc(&n.hooks.Leave))
		}
	}
}

// readBehindHeads asks for the second packet in each queue, and for the buffer that the first one frees when it leaves.
func (r *reader) readBehindHeads(f *Fabric, senders []sender) {
	for _, s := range senders {
		n, head := s.node, s.lane.head
		if head == nil {
			continue
		}
		r.lines.AddIfAny(prefetch.Of(head.next))
		if n.footprints != nil {
			r.lines.AddSet(&n.footprints.Sending.set)
		} else if head.flags&buffered != 0 {
			in := n.firstPort + uint32(head.inPort)
			r.lines.AddTwo(prefetch.At(f.ports, in), prefetch.At(f.lanes.receive[head.LRH.VL&15], in))
		}
	}
}

func (r *reader) findFootprints(f *Fabric, ends []workAtEnd) {
	for i := range ends {
		e := &ends[i]
		if e.packet != nil {
			r.lines.Add(prefetch.At(f.lanes.receive[e.packet.LRH.VL&15], e.in))
		}
		switch noted := e.node.footprints; {
		case noted == nil:
			continue
		case e.packet == nil:
			e.footprint = &noted.DeviceWork
		case e.packet.BTH.Opcode.IsResponse():
			e.footprint = &noted.Response
		default:
			e.footprint = &noted.Request
		}
		r.lines.AddThree(prefetch.Of(e.footprint), prefetch.Of(e.footprint)+cacheLine, prefetch.OfFunc(&e.node.hooks.Arrive))
	}
}

func (r *reader) readFootprints(ends []workAtEnd) {
	for _, e := range ends {
		if e.footprint != nil {
			r.lines.AddSet(&e.footprint.set)
		}
	}
}
