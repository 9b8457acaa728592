package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// bufferClaim is the room in an input buffer that the copies of a multicast packet share. The switch stores the packet
// once, so its credit goes back only when the last copy has left or been dropped.
type bufferClaim struct {
	holders int
	freeAt  sim.Time // When the copies that have gone so far were all through with it.
}

// Replicate has a switch turn a packet that came in by this port into a copy for each of one or more exits. It gives each
// copy to the switch's [Relay] in turn, which asks [Node.ExitOf] where that one goes. The packet itself is the last copy.
func (p *Port) Replicate(packet *Packet, exits []wire.PortNum) {
	n := p.node
	p.emit(Event{Kind: Replicate, Copies: len(exits)}, packet)
	packet.claim = &bufferClaim{holders: len(exits)}
	packet.flags = packet.flags&^buffered | sharesRoom
	for i, exit := range exits {
		next := packet
		if i < len(exits)-1 {
			next = n.NewPacket()
			next.copyFrom(packet)
		}
		next.branch = Branch(n.firstPort + uint32(exit))
		n.relay.Relay(p, next)
	}
}

// ExitOf returns the port for which [Port.Replicate] has made a copy at this switch, or nil for any other packet.
func (n *Node) ExitOf(packet *Packet) *Port {
	if packet.flags&sharesRoom == 0 {
		return nil
	}
	return &n.fabric.ports[packet.branch]
}

// Branch tells the copies of a multicast packet apart, which all have its [PacketID].
type Branch uint32

// Branch returns a number that changes whenever a switch replicates the packet, and differs for each copy.
func (p *Packet) Branch() Branch { return p.branch }

// releaseShare is [Packet.release] for a copy that shares its room. The last one frees the room, from when all were through with it.
func (p *Packet) releaseShare(at sim.Time) {
	claim := p.claim
	p.claim, p.flags = nil, p.flags&^sharesRoom
	claim.freeAt = max(claim.freeAt, at)
	if claim.holders--; claim.holders == 0 {
		p.flags |= buffered
		p.release(claim.freeAt)
	}
}

// noteMulticast sets the flag by which each hop tells a multicast packet. A hop tests it together with other rare flags,
// so that unicast pays nothing for it.
func (p *Packet) noteMulticast() {
	if p.flags &^= isMulticast; p.LRH.DLID.IsMulticast() && p.LRH.VL != wire.VL15 {
		p.flags |= isMulticast
	}
}
