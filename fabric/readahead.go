package fabric

import "github.com/ibfab/ibfab/sim"

// readAhead loads the ports, packets and routes that the next events will touch. Each pass follows one more pointer
// for all of the events, so that their cache misses overlap. That saves a quarter of the time at 8,192 hosts.
func (f *Fabric) readAhead(events []sim.Upcoming) {
	var sum uint64
	var arrivalSlots [sim.ReadAheadSpan]arrivingPacket
	var senderSlots [sim.ReadAheadSpan]*Port
	arrivals, senders := arrivalSlots[:0], senderSlots[:0]
	for i := range events {
		switch e := events[i]; {
		case e.Is(f.actions.arrive):
			in, packet := &f.nodes[e.Node()].ports[e.Port()], f.packets.at(packetIndex(e.Arg()))
			sum += in.touch() + in.received.words + uint64(packet.size)
			arrivals = append(arrivals, arrivingPacket{in.node, packet})
		case e.Is(f.actions.wake), e.Is(f.actions.credit):
			out := &f.nodes[e.Node()].ports[e.Port()]
			sum += out.touch()
			senders = append(senders, out)
		}
	}
	f.nodes[events[0].Node()].partition.read += sum + touchQueues(senders) + touchRoutes(arrivals)
}

type arrivingPacket struct {
	at     *Node
	packet *Packet
}

func (p *Port) touch() uint64 { return uint64(p.wakeAt) + uint64(p.delay) }

func touchQueues(senders []*Port) (sum uint64) {
	for _, out := range senders {
		if head := out.lane0.head; head != nil {
			sum += uint64(head.size)
		}
	}
	for _, out := range senders {
		if head := out.lane0.head; head != nil && head.flags&buffered != 0 {
			sum += out.node.ports[head.inPort].touch()
			if head.next != nil {
				sum += uint64(head.next.size)
			}
		}
	}
	return sum
}

func touchRoutes(arrivals []arrivingPacket) (sum uint64) {
	var exits [sim.ReadAheadSpan]uint8
	for i, a := range arrivals {
		if lid := int(a.packet.LRH.DLID); lid < len(a.at.forwarding) {
			exits[i] = uint8(a.at.forwarding[lid])
		}
	}
	for i, a := range arrivals {
		if int(exits[i]) < len(a.at.ports) {
			sum += a.at.ports[exits[i]].touch()
		}
	}
	return sum
}
