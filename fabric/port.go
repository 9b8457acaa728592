package fabric

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Port is one end of a link, or a switch's port 0, whose link leads back to itself.
type Port struct {
	// The first cache line is needed only to send. Lane 0's counts of blocks start the second.
	busyUntil sim.Time
	wakeAt    sim.Time
	blocked   sim.Time // Since when a packet has lacked credit, or sim.Never.
	node      *Node
	sent      traffic
	lane0     lane

	// The second is all that a packet needs of the port by which it enters a switch.
	credits  [2]heldCredit // The older first.
	received traffic
	delay    sim.Duration
	peerNode sim.NodeID
	byteTime byteTime
	capacity blocks  // Of each lane's buffer, at both ends.
	waiting  laneSet // Lanes with a packet queued.
	epoch    linkEpoch
	fullKey  wire.PKey // A full member's key that the table has, so that most packets need no search.
	flags    portFlags
	framing  uint8
	number   wire.PortNum
	state    wire.PortState
	peerPort wire.PortNum

	waited   sim.Duration
	gap      sim.Duration
	slToVL   packedLanes
	lid      wire.LID
	firstKey wire.PKey // Slot 0 of the table, which most QPs use.
	lmc      uint8
	lanes    *[wire.VL15]lane // VL 1 to VL 15, made at first use.
	*portSettings
	_ [16]byte // Makes it three whole cache lines.
}

type portFlags uint16

const (
	peerIsSwitch portFlags = 1 << iota
	enforcesInbound
	enforcesOutbound
	mapsByInput // The lane depends on the port that a packet came in by.
	mapsLanes   // Not every service level has lane 0.
	lane0Unserved
	lacksCredit // Blocked is set. This spares a credit the first cache line.
	watchdogSet
	discardsALane
	mayHoldCredit // Both ends run on one thread, and not in the reference engine.
	holdsCredit
	peerHoldsCredit
)

func (p *Port) setFlag(flag portFlags, on bool) {
	p.flags &^= flag
	if on {
		p.flags |= flag
	}
}

// lane is the sending and the receiving side of a virtual lane.
type lane struct {
	head, tail *Packet
	movedAt    sim.Time // When its last packet left.
	spent      blocks   // Credits that are yet to come back.
	held       blocks   // What received packets take up here. VL 15 counts packets.
	owed       blocks   // Held credits that are due. Only lane 0 has any.
}

type laneSet uint16

func (l *lane) push(packet *Packet) {
	if l.tail == nil {
		l.head = packet
	} else {
		l.tail.next = packet
	}
	l.tail = packet
}

// waitingSince returns when the lane's head could first have left.
func (l *lane) waitingSince() sim.Time { return max(l.head.readyAt, l.movedAt) }

func (p *Port) lane(vl wire.VL) *lane {
	if vl == 0 {
		return &p.lane0
	}
	if p.lanes == nil {
		p.lanes = new([wire.VL15]lane)
	}
	return &p.lanes[vl-1]
}

// byteTime is picoseconds for a byte, in fixed point so that no packet costs a division.
type byteTime uint32

// With this many bits of fraction, the time of every packet size at every rate is rounded as if it were exact.
const byteTimeFraction = 20

func (p *Port) setRate(rate wire.LinkRate) {
	numerator, denominator := rate.ByteTime()
	p.rate = rate
	p.byteTime = byteTime((numerator<<byteTimeFraction + denominator - 1) / denominator)
	p.framing = uint8(rate.FramingBytes())
}

// WireTime returns how long the port takes to send a packet of so many bytes, from LRH to VCRC.
func (p *Port) WireTime(size int) sim.Duration {
	return sim.Duration((int64(size) + int64(p.framing)) * int64(p.byteTime) >> byteTimeFraction)
}

func (p *Port) init(node *Node, number wire.PortNum, settings *portSettings) {
	p.node, p.number, p.portSettings = node, number, settings
	p.wakeAt, p.blocked, p.state, p.capacity = sim.Never, sim.Never, wire.PortDown, maxBlocks
	p.cableRate, p.hoqLife = node.fabric.config.Link, wire.Unlimited
	p.setRate(p.cableRate)
	p.SetPKeys(powerOnPKeys)
	if number == 0 {
		p.state = wire.PortInit
	}
}

// Node returns the node that the port belongs to.
func (p *Port) Node() *Node { return p.node }

// Number returns the port's number on its node.
func (p *Port) Number() wire.PortNum { return p.number }

// Endpoint returns the port's name in the topology.
func (p *Port) Endpoint() topo.Endpoint { return topo.Endpoint{Node: p.node.Index(), Port: p.number} }

// Peer returns the port at the far end of the cable, if there is one.
func (p *Port) Peer() (topo.Endpoint, bool) {
	return topo.Endpoint{Node: topo.NodeIndex(p.peerNode), Port: p.peerPort}, p.cabled()
}

// cabled is false for a port that does not exist, too.
func (p *Port) cabled() bool { return p != nil && p.peerPort != 0 }

// peer is for the director and for held credits alone, and for a port that is cabled.
func (p *Port) peer() *Port { return p.node.fabric.portAt(p.peerNode, uint8(p.peerPort)) }

// Delay returns the one-way delay of the port's link.
func (p *Port) Delay() sim.Duration { return p.delay }

// Rate returns the rate that the link has trained to.
func (p *Port) Rate() wire.LinkRate { return p.rate }

// CableRate returns the best rate of the port's cable; without a cable, that of the fabric's [Config].
func (p *Port) CableRate() wire.LinkRate { return p.cableRate }

// SetGap has an end node's port pause after each packet that it sends.
func (p *Port) SetGap(gap sim.Duration) { p.gap = gap }
