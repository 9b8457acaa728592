package fabric

import (
	"cmp"
	"errors"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// linkEpoch changes whenever a link goes down or up, so that the packets and credits then under way are lost.
type linkEpoch uint16

func (f *Fabric) join(a, b *Port, rate wire.LinkRate, delay sim.Duration) {
	for _, end := range [...][2]*Port{{a, b}, {b, a}} {
		p, far := end[0], end[1]
		p.far, p.cableRate, p.rateLimit = p.node.sim.AddressOf(far.node.sim.ID(), uint8(far.number)), rate, rate
		for vl := range f.lanes.inUse().all {
			p.connectLane(vl)
		}
		p.capacity = f.bufferBlocks(rate)
		p.setRate(rate)
		p.delay = cmp.Or(delay, f.config.LinkDelay)
		p.setFlag(peerIsSwitch, far.node.isSwitch)
		p.setFlag(mayHoldCredit, f.config.Threads > 0 && p.node.worker == far.node.worker)
	}
}

// bufferBlocks by default grows with the rate above 200 Gb/s, so that a buffer always covers 1.3 µs of the link.
func (f *Fabric) bufferBlocks(rate wire.LinkRate) blocks {
	const least, leastRate = 32 << 10 / blockSize, 200e9
	if f.config.BufferSize != 0 {
		return blocks(f.config.BufferSize / blockSize)
	}
	return blocks(min(maxBlocks, least*max(1, rate.BitsPerSecond()/leastRate)))
}

// settle brings a port's link up or down, as its cable, its two ends and their nodes allow.
func (f *Fabric) settle(p *Port) {
	if !p.cabled() {
		return
	}
	far := p.peer()
	rate, trains := p.negotiate(far)
	switch {
	case !trains || !p.canTrain() || !far.canTrain():
		f.takeDown(p)
	case p.state == wire.PortDown:
		f.renewEpoch(p, far)
		for _, end := range [...]*Port{p, far} {
			end.setRate(rate)
			end.resetCredits(end.peer())
		}
		for state := wire.PortInit; state == wire.PortInit || f.keepActive && state <= wire.PortActive; state++ {
			p.enter(state)
			far.enter(state)
		}
	}
}

// canTrain reports whether nothing at this end keeps the link down.
func (p *Port) canTrain() bool { return !p.disabled && !p.cut && !p.node.off }

func (f *Fabric) takeDown(p *Port) {
	if !p.cabled() || p.state == wire.PortDown {
		return
	}
	far := p.peer()
	f.renewEpoch(p, far)
	for _, end := range [...]*Port{p, far} {
		end.resetCredits(nil)
		end.Count(wire.PerfLinkDowned)
		end.reconsider()
	}
	p.enter(wire.PortDown)
	far.enter(wire.PortDown)
}

// renewEpoch gives a link an epoch that neither end has, so that whatever is under way on it is lost.
func (f *Fabric) renewEpoch(a, b *Port) {
	for vl := range f.lanes.inUse().all {
		a.stopHolding(a.sendLane(vl), vl)
		b.stopHolding(b.sendLane(vl), vl)
	}
	for f.lastEpoch++; f.lastEpoch == a.epoch || f.lastEpoch == b.epoch; {
		f.lastEpoch++
	}
	a.epoch, b.epoch = f.lastEpoch, f.lastEpoch
}

// negotiate returns the best rate that the cable can do and both ends have enabled.
func (p *Port) negotiate(far *Port) (best wire.LinkRate, found bool) {
	for _, width := range [...]wire.Width{1, 2, 4, 8, 12} {
		if width <= p.rateLimit.Width && p.enablesWidth(width) && far.enablesWidth(width) {
			best.Width = width
		}
	}
	for speed := wire.SDR; speed <= p.rateLimit.Speed; speed++ {
		if p.enablesSpeed(speed) && far.enablesSpeed(speed) {
			best.Speed = speed
		}
	}
	return best, best.Valid()
}

func (p *Port) enablesWidth(w wire.Width) bool {
	return p.widths == 0 || p.widths&wire.WidthsOf(w) != 0
}

// enablesSpeed counts FDR10, which PortInfo shows as QDR, only where QDR is enabled too.
func (p *Port) enablesSpeed(s wire.Speed) bool {
	return p.speeds == 0 || p.speeds.Has(s) && (s != wire.FDR10 || p.speeds.Has(wire.QDR))
}

// Activate makes every port that is up Active, without telling observers or models.
// From now on, a link that comes up also becomes Active at once. It stands in for a subnet manager.
func (f *Fabric) Activate() {
	f.keepActive = true
	for i := range f.ports {
		if p := &f.ports[i]; p.state != wire.PortDown {
			p.setState(wire.PortActive)
		}
	}
}

// HandOver ends what [Fabric.Activate] began, for a subnet manager has appeared: a link that comes up from now on
// stays in the Init state until that has configured it.
func (f *Fabric) HandOver() { f.keepActive = false }

// SetLinkUp cuts or mends the cable in a port, and reports whether that was a change.
func (f *Fabric) SetLinkUp(end topo.Endpoint, up bool) bool {
	p := f.Port(end)
	if !p.cabled() || p.cut == !up {
		return false
	}
	p.cut, p.peer().cut = !up, !up
	f.settle(p)
	return true
}

// SetLinkRate changes the best rate that the cable in a port can do, and returns the one before. The link takes it up
// at once and loses nothing. The ports go on supporting the cable's own rate, as those of a real degraded link do.
func (f *Fabric) SetLinkRate(end topo.Endpoint, rate wire.LinkRate) (old wire.LinkRate) {
	p := f.Port(end)
	if !p.cabled() {
		return old
	}
	if old = p.rateLimit; !rate.Valid() {
		return old
	}
	far := p.peer()
	p.rateLimit, far.rateLimit = rate, rate
	if trained, trains := p.negotiate(far); trains && trained != p.rate {
		for _, end := range [...]*Port{p, far} {
			end.setRate(trained)
			if changed := end.node.hooks.RateChanged; changed != nil {
				changed(end)
			}
		}
	}
	f.settle(p)
	return old
}

// Unplug takes the cable out of a port and of its peer. The fabric's topology does not change.
func (f *Fabric) Unplug(end topo.Endpoint) {
	p := f.Port(end)
	if !p.cabled() {
		return
	}
	f.takeDown(p)
	for _, end := range [...]*Port{p.peer(), p} {
		end.far, end.cut = 0, false
	}
}

// Plug joins two free ports with a new cable of the default delay. The fabric's topology does not change.
func (f *Fabric) Plug(a, b topo.Endpoint, rate wire.LinkRate) error {
	p, far := f.Port(a), f.Port(b)
	rate = cmp.Or(rate, f.config.Link)
	switch {
	case p == nil || far == nil || a.Port == 0 || b.Port == 0 || p == far:
		return errors.New("a cable needs two outer ports")
	case p.cabled() || far.cabled():
		return errors.New("the port has a cable already; unplug that first")
	case !rate.Valid():
		return errors.New("no link has that rate")
	}
	capacity := f.bufferBlocks(rate)
	if p.Counter(wire.PerfRcvPackets)+far.Counter(wire.PerfRcvPackets) > 0 {
		capacity = max(capacity, p.capacity, far.capacity) // What the buffers still hold must fit.
	}
	f.join(p, far, rate, 0)
	p.capacity, far.capacity = capacity, capacity
	f.settle(p)
	return nil
}

// SetPower takes all of a node's links down or lets them come up again, and reports whether that was a change.
// The node keeps its settings.
func (f *Fabric) SetPower(node topo.NodeIndex, on bool) bool {
	n := &f.nodes[node]
	if n.off == !on {
		return false
	}
	n.off = !on
	for number := range n.ports {
		f.settle(&n.ports[number])
	}
	return true
}

// Powered reports whether the node is on.
func (n *Node) Powered() bool { return !n.off }

// SetStalled stops a node taking packets from its buffers or lets it go on, and reports whether that was a change.
func (f *Fabric) SetStalled(node topo.NodeIndex, stalled bool) bool {
	n := &f.nodes[node]
	if n.stalled == stalled {
		return false
	}
	parked := n.parked
	n.stalled, n.parked = stalled, nil
	n.reviewPorts()
	for _, packet := range parked {
		n.take(n.port(packet.inPort), packet.Packet, packet.forThisNode)
	}
	return true
}
