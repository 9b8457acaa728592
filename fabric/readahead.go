package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Footprint is the memory that an end node's model expects to touch for its next packets. It affects only speed.
type Footprint struct {
	Sending, Receiving prefetch.Set
}

// reader loads what a window's events will touch while earlier ones run, since a large fabric does not fit the cache.
// Events pass through its stages in groups. Each stage follows the pointers in what the one before has asked for.
// At 8,192 hosts that saves over a third of a run's time; plain loads in place of prefetches save half as much.
type reader struct {
	batch  prefetch.Batch
	groups [sim.ReadAheadDepth]readGroup
	newest uint
}

type readGroup struct {
	arrivals []arriving
	senders  []*Port // Ports that are woken or given credit.
}

type arriving struct {
	node   *Node
	packet packetIndex
	route  *wire.PortNum // At a switch.
	exit   *Port
}

func (f *Fabric) readAhead(partition int, events []sim.Upcoming) {
	r := &f.partitions[partition].reader
	r.newest++
	group := func(age uint) *readGroup { return &r.groups[(r.newest-age)%sim.ReadAheadDepth] }
	r.readPorts(f, group(0), events)
	r.readRoutes(f, group(1))
	r.readHeadsAndExits(group(2))
	r.readQueues(group(3))
	r.batch.Fetch()
}

func (r *reader) readPorts(f *Fabric, g *readGroup, events []sim.Upcoming) {
	arrivals, senders := g.arrivals[:0], g.senders[:0]
	var last *Node
	for _, e := range events {
		n := &f.nodes[e.Node()]
		if n != last {
			last = n
			r.batch.AddTwo(prefetch.Of(n))
			r.batch.Add(prefetch.Of(f.engine.Node(e.Node())))
		}
		switch {
		case e.Is(f.actions.arrive):
			r.batch.Add(f.packets.address(packetIndex(e.Arg())))
			arrivals = append(arrivals, arriving{node: n, packet: packetIndex(e.Arg())})
		case e.Is(f.actions.credit), e.Is(f.actions.wake):
			senders = append(senders, f.portOf(e))
		default:
			continue
		}
		r.batch.Add(prefetch.Of(f.portOf(e)) + prefetch.Line)
	}
	g.arrivals, g.senders = arrivals, senders
}

// readRoutes also forgets the senders that have nothing to send.
func (r *reader) readRoutes(f *Fabric, g *readGroup) {
	senders := g.senders[:0]
	for _, out := range g.senders {
		if out.waiting != 0 {
			senders = append(senders, out)
			r.batch.Add(prefetch.Of(out))
			r.batch.Add(prefetch.Of(out) + 2*prefetch.Line)
			if footprint := out.node.footprint; footprint != nil {
				r.batch.AddTwo(prefetch.Of(&footprint.Sending))
			}
		}
	}
	g.senders = senders
	for i := range g.arrivals {
		a := &g.arrivals[i]
		packet := f.packets.at(a.packet)
		if table, lid := a.node.forwarding, int(packet.LRH.DLID); lid < len(table) {
			a.route = &table[lid]
			r.batch.Add(prefetch.Of(a.route))
		} else if footprint := a.node.footprint; footprint != nil {
			r.batch.AddTwo(prefetch.Of(packet) + prefetch.Line)
			r.batch.AddTwo(prefetch.Of(&footprint.Receiving))
		}
	}
}

func (r *reader) readHeadsAndExits(g *readGroup) {
	for _, out := range g.senders {
		head := out.lane0.head
		if head == nil {
			continue
		}
		r.batch.Add(prefetch.Of(head))
		if footprint := out.node.footprint; footprint != nil {
			r.batch.Add(prefetch.Of(head) + prefetch.Line)
			r.batch.Add(prefetch.Of(out.lane0.tail))
			footprint.Sending.Fetch()
		}
	}
	for i := range g.arrivals {
		switch a := &g.arrivals[i]; {
		case a.route != nil && int(*a.route) < len(a.node.ports):
			a.exit = &a.node.ports[*a.route]
			r.batch.AddTwo(prefetch.Of(a.exit))
		case a.node.footprint != nil:
			a.node.footprint.Receiving.Fetch()
		}
	}
}

// readQueues asks for the packets beside those that leave and join queues, and for the ports that get credit back.
func (r *reader) readQueues(g *readGroup) {
	for _, out := range g.senders {
		head := out.lane0.head
		if head == nil {
			continue
		}
		if head.flags&buffered != 0 {
			r.batch.Add(prefetch.Of(&out.node.ports[head.inPort]) + prefetch.Line)
		}
		if head.next != nil {
			r.batch.Add(prefetch.Of(head.next))
		}
	}
	for _, a := range g.arrivals {
		if a.exit != nil && a.exit.lane0.head != nil {
			r.batch.Add(prefetch.Of(a.exit.lane0.tail))
		}
	}
}
