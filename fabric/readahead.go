package fabric

import (
	"unsafe"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// reader finds what a window's events will touch while earlier ones run, since a large fabric does not fit the cache.
// Events pass through its stages in groups. Each stage follows the pointers in what the one before has asked for.
type reader struct {
	lines  prefetch.List
	groups [sim.ReadAheadDepth]readGroup
	newest uint
}

// readGroup holds a few events, sorted by what they need.
type readGroup struct {
	heads    shortList[headAtSwitch]
	senders  shortList[*Port] // Ports that are woken or given credit, and so will most likely send.
	arrivals shortList[tailAtEnd]
}

type headAtSwitch struct {
	node   *Node
	packet *Packet
	route  *wire.PortNum
}

type tailAtEnd struct {
	node      *Node
	packet    *Packet
	footprint *Footprint
}

// shortList is a list whose length needs no check. It forgets what it has no room for.
type shortList[T any] struct {
	count uint
	items [32]T
}

func (l *shortList[T]) all() []T { return l.items[:min(l.count, uint(len(l.items)))] }

func (l *shortList[T]) next() *T {
	l.count++
	return &l.items[(l.count-1)%uint(len(l.items))]
}

const line = prefetch.Line

func (f *Fabric) readAhead(partition int, events []sim.Upcoming) []uintptr {
	r := &f.partitions[partition].reader
	r.newest++
	group := func(age uint) *readGroup { return &r.groups[(r.newest-age)%sim.ReadAheadDepth] }
	r.lines.Clear()
	r.readPorts(f, group(0), events)
	r.readHeadsAndExits(f, group(1))
	r.readFootprints(f, group(2))
	r.readTails(f, group(3))
	return r.lines.All()
}

func (r *reader) readPorts(f *Fabric, g *readGroup, events []sim.Upcoming) {
	g.heads.count, g.senders.count, g.arrivals.count = 0, 0, 0
	for _, e := range events {
		n, p := &f.nodes[e.Node()], f.portOf(e)
		port := prefetch.Of(p)
		switch kind := e.Kind(); {
		case e.Is(f.actions.head):
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.heads.next() = headAtSwitch{node: n, packet: packet}
			r.lines.AddThree(port+line, prefetch.Of(packet), prefetch.Of(n))
		case kind == kindArrival:
			packet := f.packets.at(packetIndex(e.Arg()))
			*g.arrivals.next() = tailAtEnd{node: n, packet: packet}
			r.lines.AddLines(port, 3)
			r.lines.AddLines(prefetch.Of(n), 2)
			r.lines.AddLines(prefetch.Of(packet), 2)
		case kind == DeviceWork:
			*g.arrivals.next() = tailAtEnd{node: n}
			r.lines.AddLines(prefetch.Of(n), 2)
		case kind == kindCredit || kind == kindWake:
			*g.senders.next() = p
			r.lines.AddLines(port, 3)
			r.lines.AddLines(prefetch.Of(n), 2)
		}
	}
}

func (r *reader) readHeadsAndExits(f *Fabric, g *readGroup) {
	for i := range g.heads.all() {
		h := &g.heads.items[i]
		if table, lid := h.node.forwarding, int(h.packet.LRH.DLID); lid < len(table) {
			h.route = &table[lid]
			r.lines.Add(prefetch.Of(h.route))
		}
	}
	for _, out := range g.senders.all() {
		head := prefetch.Of(out.lane0.head)
		if n := out.node; n.footprints == nil {
			r.lines.AddIfAny(head)
		} else if head != 0 {
			r.lines.AddLines(head, 2)
			r.lines.AddLines(prefetch.Of(&n.footprints.Sending), 2)
			r.lines.AddTwo(prefetch.Of(out.lane0.tail), prefetch.OfFunc(&n.hooks.Leave))
		}
	}
	for i := range g.arrivals.all() {
		if a := &g.arrivals.items[i]; a.node.footprints != nil {
			switch {
			case a.packet == nil:
				a.footprint = &a.node.footprints.DeviceWork
			case a.packet.BTH.Opcode.IsResponse():
				a.footprint = &a.node.footprints.Response
			default:
				a.footprint = &a.node.footprints.Request
			}
			r.lines.AddLines(prefetch.Of(a.footprint), 2)
			r.lines.Add(prefetch.OfFunc(&a.node.hooks.Arrive))
		}
	}
}

// readFootprints also asks for the packets behind those that leave, and for the ports that get credit back.
func (r *reader) readFootprints(f *Fabric, g *readGroup) {
	ports := prefetch.Of(&f.ports[0])
	for _, h := range g.heads.all() {
		if h.route != nil {
			exit := ports + uintptr(h.node.firstPort+uint32(*h.route))*portSize
			r.lines.AddTwo(exit, exit+line)
		}
	}
	for _, out := range g.senders.all() {
		n, head := out.node, out.lane0.head
		if head == nil {
			continue
		}
		r.lines.AddIfAny(prefetch.Of(head.next))
		if n.footprints == nil {
			r.lines.Add(ports + uintptr(n.firstPort+uint32(head.inPort))*portSize + line)
		} else {
			r.lines.AddSet(&n.footprints.Sending.set)
		}
	}
	for _, a := range g.arrivals.all() {
		if a.footprint != nil {
			r.lines.AddSet(&a.footprint.set)
		}
	}
}

func (r *reader) readTails(f *Fabric, g *readGroup) {
	for _, h := range g.heads.all() {
		if h.route != nil && *h.route <= h.node.lastPort {
			r.lines.AddIfAny(prefetch.Of(f.ports[h.node.firstPort+uint32(*h.route)].lane0.tail))
		}
	}
}

const portSize = unsafe.Sizeof(Port{})
