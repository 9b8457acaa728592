package job

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/sim"
)

// The defaults of a host link. The rate is that of an H100's NVLink.
const (
	UsualHostRate    = 450 * GBPerSecond
	UsualHostLatency = 500 * sim.Nanosecond
)

// MaxHostPorts is the most adapters that one host's links join, since the engine orders a node's events by a port number of 8 bits.
const MaxHostPorts = 256

// HostLinks joins the ranks of each host, as NVLink and its switch do. All jobs of a run share it.
//
// Each adapter's rank has a port, which sends one message at a time and receives one at a time. Messages are not cut into packets.
type HostLinks struct {
	lookahead sim.Duration
	ports     map[sim.NodeID]*HostPort
	ends      []*hostEnd
	// An event holds one word, so a message is three events of the same time, which arrive in this order.
	end, size, header sim.Action
}

// HostPort is the place of one adapter's node on its host's links.
type HostPort struct {
	// Host is the same number for all ports of a host, and Index tells them apart.
	Host  int
	Index uint8
	Rate  Rate
	// Latency is raised to the engine's lookahead, before which no node may affect another.
	Latency sim.Duration

	links            *HostLinks
	sendFree, inFree sim.Time // When each direction has carried all that it was given.
	// These are the first two words of the message that is arriving.
	arriving *hostEnd
	size     uint32
}

// NewHostLinks returns links without a port. Only the director may call it and its methods.
func NewHostLinks(f *fabric.Fabric) *HostLinks {
	engine := f.Engine()
	l := &HostLinks{lookahead: f.Lookahead(), ports: map[sim.NodeID]*HostPort{}}
	l.end = engine.NewAction(fabric.HostLinkWork, func(e sim.Event) { l.ports[e.Node()].arriving = l.ends[e.Arg()] })
	l.size = engine.NewAction(fabric.HostLinkWork, func(e sim.Event) { l.ports[e.Node()].size = e.Arg() })
	l.header = engine.NewAction(fabric.HostLinkWork, func(e sim.Event) {
		port := l.ports[e.Node()]
		port.arriving.receive(unpack(e.Arg(), port.size))
	})
	return l
}

// Port returns the port of a node. If it has none yet, it gets a copy of the one given.
func (l *HostLinks) Port(node sim.NodeID, settings HostPort) *HostPort {
	if l.ports[node] == nil {
		settings.links, settings.Latency = l, max(settings.Latency, l.lookahead)
		l.ports[node] = &settings
	}
	return l.ports[node]
}

func (p *HostPort) reaches(other *HostPort) bool { return p.Host == other.Host }

// hostEnd is a carrier within a host.
type hostEnd struct {
	rank     *rank
	listener listener
	rate     Rate // The lower of the two ports'.
	farNode  sim.NodeID
	farEnd   uint32 // A place among the ends of all host links.
}

// joinInHost returns the carriers of two listeners on one host.
func joinInHost(a *rank, atA listener, b *rank, atB listener) (fromA, fromB carrier) {
	l, rate := a.HostPort.links, min(a.HostPort.Rate, b.HostPort.Rate)
	first := uint32(len(l.ends))
	l.ends = append(l.ends, &hostEnd{a, atA, rate, b.clock.ID(), first + 1}, &hostEnd{b, atB, rate, a.clock.ID(), first})
	return l.ends[first], l.ends[first+1]
}

// send tells the far end when the message's first byte reaches it.
func (e *hostEnd) send(m message) {
	clock, port := e.rank.clock, e.rank.HostPort
	start := max(port.sendFree, clock.Now())
	port.sendFree = start.Add(e.rate.Time(int64(m.size)))
	e.rank.at(port.sendFree, func() { e.listener.sent(m) })
	if arrives := start.Add(port.Latency); arrives != sim.Never {
		to := clock.AddressOf(e.farNode, port.Index)
		clock.Send(port.links.end.At(to, arrives, e.farEnd))
		clock.Send(port.links.size.At(to, arrives, m.size))
		clock.Send(port.links.header.At(to, arrives, m.header()))
	}
}

// receive delivers a message once its last byte is in, after those that came before it from any port.
func (e *hostEnd) receive(m message) {
	port := e.rank.HostPort
	port.inFree = max(port.inFree, e.rank.clock.Now()).Add(e.rate.Time(int64(m.size)))
	e.rank.at(port.inFree, func() { e.listener.arrived(m) })
}
