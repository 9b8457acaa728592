package fabric

import (
	"unsafe"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// reader finds what a window's events will touch while earlier ones run, since a large fabric does not fit the cache.
// Events pass through its stages in groups. Each stage follows the pointers in what the one before has asked for.
// That saves a fifth of a run's time at 1,024 hosts, and over half at 8,192.
type reader struct {
	lines  prefetch.List
	groups [readStages]readGroup
	newest uint
}

const (
	readStages = 4

	portSize = unsafe.Sizeof(Port{})
)

// readGroup holds a few events, sorted by what they need.
type readGroup struct {
	heads   shortList[headAtSwitch]
	senders shortList[*Port] // Ports that are woken or given credit, and so will most likely send.
	ends    shortList[workAtEnd]
}

type headAtSwitch struct {
	node   *Node
	packet *Packet
	route  *wire.PortNum
}

// workAtEnd is an end node's device work, or the arrival of a packet.
type workAtEnd struct {
	node      *Node
	packet    *Packet
	footprint *Footprint
}

// shortList is a list whose length needs no check. It forgets what it has no room for.
type shortList[T any] struct {
	count uint
	items [16]T
}

func (l *shortList[T]) all() []T { return l.items[:min(l.count, uint(len(l.items)))] }

func (l *shortList[T]) next() *T {
	l.count++
	return &l.items[(l.count-1)%uint(len(l.items))]
}

func (f *Fabric) readAhead(partition int, events []sim.Upcoming) []uintptr {
	r := &f.partitions[partition].reader
	r.newest++
	stage := func(age uint) *readGroup { return &r.groups[(r.newest-age)%readStages] }
	r.lines.Clear()
	r.readPorts(f, stage(0), events)

	r.readRoutes(stage(1).heads.all())
	r.readQueueHeads(stage(1).senders.all())
	r.findFootprints(stage(1).ends.all())

	r.readExits(f, stage(2).heads.all())
	r.readBehindHeads(f, stage(2).senders.all())
	r.readFootprints(stage(2).ends.all())

	r.readQueueTails(f, stage(3).heads.all())
	return r.lines.All()
}

func (r *reader) readPorts(f *Fabric, g *readGroup, events []sim.Upcoming) {
	g.heads.count, g.senders.count, g.ends.count = 0, 0, 0
	for _, e := range events {
		n := &f.nodes[e.Node()]
		switch e.Kind() {
		case kindHead:
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.heads.next() = headAtSwitch{node: n, packet: packet}
			r.lines.AddThree(prefetch.Of(f.portOf(e))+cacheLine, prefetch.Of(packet), prefetch.Of(n))
			continue
		case kindTail:
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.ends.next() = workAtEnd{node: n, packet: packet}
			r.lines.AddLines(prefetch.Of(f.portOf(e)), 3)
			r.lines.AddLines(prefetch.Of(packet), 2)
		case kindCredit, kindWake:
			out := f.portOf(e)
			*g.senders.next() = out
			r.lines.AddLines(prefetch.Of(out), 3)
		case DeviceWork:
			*g.ends.next() = workAtEnd{node: n}
		}
		r.lines.AddLines(prefetch.Of(n), 2)
	}
}

func (r *reader) readRoutes(heads []headAtSwitch) {
	for i := range heads {
		h := &heads[i]
		if h.node.hooks.LikelyExits == nil {
			continue
		}
		if table, lid := *h.node.hooks.LikelyExits, int(h.packet.LRH.DLID); lid < len(table) {
			h.route = &table[lid]
			r.lines.Add(prefetch.Of(h.route))
		}
	}
}

func (r *reader) readExits(f *Fabric, heads []headAtSwitch) {
	for _, h := range heads {
		if h.route != nil {
			r.lines.AddLines(f.portAddress(h.node, *h.route), 2)
		}
	}
}

func (r *reader) readQueueTails(f *Fabric, heads []headAtSwitch) {
	for _, h := range heads {
		if h.route != nil && *h.route <= h.node.lastPort {
			r.lines.AddIfAny(prefetch.Of(f.ports[h.node.firstPort+uint32(*h.route)].lane0.tail))
		}
	}
}

func (r *reader) readQueueHeads(senders []*Port) {
	for _, out := range senders {
		head := prefetch.Of(out.lane0.head)
		if n := out.node; n.footprints == nil {
			r.lines.AddIfAny(head)
		} else if head != 0 {
			r.lines.AddLines(head, 2)
			r.lines.AddLines(prefetch.Of(&n.footprints.Sending), 2)
			r.lines.AddTwo(prefetch.Of(out.lane0.tail), prefetch.OfFunc(&n.hooks.Leave))
		}
	}
}

// readBehindHeads asks for the next packet in each queue, and for what frees the room of the one that leaves.
func (r *reader) readBehindHeads(f *Fabric, senders []*Port) {
	for _, out := range senders {
		n, head := out.node, out.lane0.head
		if head == nil {
			continue
		}
		r.lines.AddIfAny(prefetch.Of(head.next))
		if n.footprints == nil {
			r.lines.Add(f.portAddress(n, head.inPort) + cacheLine)
		} else {
			r.lines.AddSet(&n.footprints.Sending.set)
		}
	}
}

func (r *reader) findFootprints(ends []workAtEnd) {
	for i := range ends {
		e := &ends[i]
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

// portAddress returns where a node's port is, or would be.
func (f *Fabric) portAddress(n *Node, number wire.PortNum) uintptr {
	return prefetch.Of(&f.ports[0]) + uintptr(n.firstPort+uint32(number))*portSize
}
