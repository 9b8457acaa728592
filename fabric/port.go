package fabric

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Port is one end of a link, or a switch's port 0, whose link leads back to itself.
type Port struct {
	// The first cache line, with those of its lane, is all that a packet needs of a switch's port.
	busyUntil sim.Time
	wakeAt    sim.Time // When the port is next served, or sim.Never.
	node      *Node
	delay     sim.Duration
	slToVL    packedLanes
	far       sim.Address // The other end of the cable. Its port is 0 if there is none.
	byteTime  byteTime
	capacity  blocks  // Of each lane's buffer, at both ends.
	waiting   laneSet // The lanes that have a packet queued.
	unserved  laneSet // The data lanes that have no weight in either arbitration table.
	epoch     linkEpoch
	fullKey   wire.PKey // A full member's key that the table has, so that most packets need no search.
	flags     portFlags
	framing   uint8
	number    wire.PortNum
	state     wire.PortState
	_         byte

	blockedAt      sim.Time     // Since when the port has been idle for lack of credit, or sim.Never.
	waited         sim.Duration // The sum of such times that have ended.
	gap            sim.Duration
	lid            wire.LID
	firstKey       wire.PKey // Slot 0 of the table, which most QPs use.
	lmc            uint8
	mtu            wire.MTU
	operationalVLs uint8
	arbiter        arbiter
	weights        *weights
	*portSettings
}

// portFlags mostly repeat what fields outside a port's first cache line say, so that most packets need not load those.
type portFlags uint16

const (
	peerIsSwitch portFlags = 1 << iota
	enforcesInbound
	enforcesOutbound
	mapsByInput     // A packet's lane depends on the port that it came in by.
	limitsMTU       // The MTU is below 4096 bytes.
	screensArrivals // See [Port.review].
	inspectsDepartures
	limitsLanes   // Fewer than 15 data lanes are operational.
	lacksCredit   // The field blockedAt is set.
	needsWatchdog // If a packet has to wait, the watchdog must be started.
	hasStalled    // A lane has stalled at some time.
	bypassesQueue // See [Node.AllowQueueBypass].
	mayHoldCredit // Both ends run on one thread, and not in the reference engine.
	isMetered     // See [Fabric.StartMeters].
)

func (p *Port) setFlag(flag portFlags, on bool) {
	p.flags &^= flag
	if on {
		p.flags |= flag
	}
}

// review sets the two flags that stand for every reason of the port or its node to give a packet more than the usual attention.
func (p *Port) review() {
	n := p.node
	hasModel := n.isSwitch && n.relay != nil || !n.isSwitch && n.hooks.Packets != nil
	p.setFlag(screensArrivals, p.state < wire.PortArmed || p.flags&limitsLanes != 0 || n.stalled || !hasModel)
	p.setFlag(inspectsDepartures, p.state != wire.PortActive || n.watchesForward)
}

func (p *Port) setState(state wire.PortState) {
	p.state = state
	p.review()
}

// byteTime is picoseconds for a byte, in fixed point so that no packet costs a division.
type byteTime uint32

// With this many bits of fraction, every size of packet at every rate gets the time that exact arithmetic would give.
const byteTimeFraction = 20

func (p *Port) setRate(rate wire.LinkRate) {
	p.settleMeters()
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
	p.node, p.number, p.portSettings, p.weights = node, number, settings, powerOnWeights
	p.wakeAt, p.blockedAt, p.state, p.capacity = sim.Never, sim.Never, wire.PortDown, maxBlocks
	p.cableRate, p.hoqLife = node.fabric.config.Link, wire.Unlimited
	p.mtu, p.operationalVLs = wire.MTU4096, uint8(wire.VL15)
	p.setRate(p.cableRate)
	p.SetPKeys(powerOnPKeys)
	p.setFlag(needsWatchdog, node.isSwitch)
	if number == 0 {
		p.state = wire.PortInit
	}
	p.review()
}

// Node returns the node that the port belongs to.
func (p *Port) Node() *Node { return p.node }

// Number returns the port's number on its node.
func (p *Port) Number() wire.PortNum { return p.number }

// Endpoint returns the port's name in the topology.
func (p *Port) Endpoint() topo.Endpoint { return topo.Endpoint{Node: p.node.Index(), Port: p.number} }

// Peer returns the port at the far end of the cable, if there is one.
func (p *Port) Peer() (topo.Endpoint, bool) {
	return topo.Endpoint{Node: topo.NodeIndex(p.far.Node()), Port: wire.PortNum(p.far.Port())}, p.cabled()
}

// cabled is false for a port that does not exist, too.
func (p *Port) cabled() bool { return p != nil && p.far.Port() != 0 }

// peer returns the far end of a port that is cabled. Only the director may use it.
func (p *Port) peer() *Port { return p.node.fabric.portAt(p.far.Node(), p.far.Port()) }

// Delay returns the one-way delay of the port's link.
func (p *Port) Delay() sim.Duration { return p.delay }

// BufferSize returns the bytes that each data lane can take at either end of the port's link.
func (p *Port) BufferSize() int { return int(p.capacity) * blockSize }

// Rate returns the rate that the link has trained to.
func (p *Port) Rate() wire.LinkRate { return p.rate }

// CableRate returns the best rate that the port's cable supports; without a cable, that of the fabric's [Config].
// It stays when [Fabric.SetLinkRate] slows the link.
func (p *Port) CableRate() wire.LinkRate {
	return wire.LinkRate{Width: max(p.cableRate.Width, p.rateLimit.Width), Speed: max(p.cableRate.Speed, p.rateLimit.Speed)}
}

// SetGap has an end node's port pause after each packet that it sends.
func (p *Port) SetGap(gap sim.Duration) { p.gap = gap }
