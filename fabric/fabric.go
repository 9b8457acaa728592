package fabric

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// Config holds the settings of a whole fabric. A field left zero has its default.
type Config struct {
	Seed sim.Seed
	// Link is the rate of cables that state none: 4xEDR.
	Link wire.LinkRate
	// LinkDelay is the one-way delay of cables that state none, both physical layers included: [DefaultLinkDelay].
	LinkDelay sim.Duration
	// SwitchDelay is the time from a packet's head entering a switch to its leaving: [DefaultSwitchDelay].
	SwitchDelay sim.Duration
	// BufferSize is the bytes that a port can take on each data lane: 32 KiB, or more on links above 200 Gb/s.
	BufferSize int
	// Threads is how many threads run the nodes, in windows of one link delay. With 0, events run one by one in the
	// order of their times, which is slower but lets a callback look beyond its own node. The results are the same.
	Threads int
}

// The default delays. Together they make a hop of 100 ns.
const (
	DefaultLinkDelay   = 66 * sim.Nanosecond
	DefaultSwitchDelay = 34 * sim.Nanosecond
)

// Kinds of event, in the order in which those of one time run. Credits come first, so that a packet which arrives
// at that time can use them. Wake-ups come last, so that a port chooses among all that has arrived.
const (
	kindCredit  sim.Kind = iota
	kindArrival          // A packet's head reaches a switch, or its tail any other node.
	kindResume           // A packet that was looped back, delayed or kept for port 0 goes on.
	kindWake

	// DeviceWork is the kind for the events of a node's hardware.
	DeviceWork sim.Kind = 10
	// HostWork is the kind for the events of a node's software.
	HostWork sim.Kind = 12
	// HostLinkWork is the kind for messages from another adapter's node of the same host. Their port is that adapter's place in the host.
	HostLinkWork sim.Kind = 13
)

// Fabric is the nodes and links of a topology, and the engine that runs them.
type Fabric struct {
	actions   actions
	lanes     laneStore
	workers   []worker
	packets   packetStore
	nodes     []Node
	ports     []Port
	directory []directoryEntry // By node.
	engine    *sim.Engine
	topology  *topo.Topology
	config    Config
	lookahead sim.Duration

	observers    matcherIndex[func(*Event)]
	lastObserver uint64
	merged       []*bufferedEvent // Kept between windows only to save allocations.
	faults       []*Fault
	activeFaults matcherIndex[*Fault]

	lastEpoch     linkEpoch
	keepActive    bool
	countsDetails bool
}

type actions struct {
	credit, arrival, deliver, requeue, wake sim.Action
}

// worker holds what the nodes of one of the engine's workers share. They never run at the same time.
type worker struct {
	spare   spareList
	kept    int // Packets that have ended, but that their nodes still hold.
	weights weightCache
	pending eventBuffer
	reader  reader
	// These are kept between calls only to save allocations.
	observers []indexEntry[func(*Event)]
	faults    []indexEntry[*Fault]
	_         [cacheLine]byte // Keeps the next thread's fields off this one's cache lines.
}

const cacheLine = prefetch.Line

// New returns a fabric at power-on: every cabled port is in the Init state, with no LID.
func New(topology *topo.Topology, config Config) (*Fabric, error) {
	config.Link = cmp.Or(config.Link, topo.DefaultRate())
	config.LinkDelay = cmp.Or(config.LinkDelay, DefaultLinkDelay)
	config.SwitchDelay = cmp.Or(config.SwitchDelay, DefaultSwitchDelay)
	if err := config.check(); err != nil {
		return nil, err
	}
	lookahead := config.LinkDelay
	for cable := range topology.Cables() {
		lookahead = min(lookahead, cmp.Or(cable.Delay, config.LinkDelay))
	}
	f := &Fabric{topology: topology, config: config, lookahead: lookahead, engine: newEngine(topology, lookahead, config.Threads)}
	f.workers = make([]worker, f.engine.Workers())
	// The handlers of the most frequent events are closures, since a method value would cost each event a second call.
	// The functions that make them must not be inlined here, or the compiler would inline nothing into the closures.
	f.actions = actions{
		credit:  f.engine.NewAction(kindCredit, f.creditHandler()),
		arrival: f.engine.NewAction(kindArrival, f.arrivalHandler()),
		deliver: f.engine.NewAction(kindResume, f.onDelivery),
		requeue: f.engine.NewAction(kindResume, f.onRequeue),
		wake:    f.engine.NewAction(kindWake, f.wakeHandler()),
	}
	f.buildNodes()
	f.engine.ReadAhead(sim.Reader{Read: f.readAhead, Calls: Stages, LeastEvents: f.worthReading()})
	for cable := range topology.Cables() {
		a, b := f.Port(cable.A), f.Port(cable.B)
		f.join(a, b, cable.RateOr(config.Link), cable.Delay)
		a.setState(wire.PortInit)
		b.setState(wire.PortInit)
	}
	return f, nil
}

func (c *Config) check() error {
	const leastBuffer = wire.MaxPayload + 2*blockSize
	switch {
	case !c.Link.Valid():
		return fmt.Errorf("%v is not a link rate", c.Link)
	case c.LinkDelay < 0 || c.SwitchDelay < 0:
		return errors.New("the delays of links and switches must be above zero")
	case c.BufferSize != 0 && (c.BufferSize < leastBuffer || c.BufferSize > maxBlocks*blockSize):
		return fmt.Errorf("a buffer must hold from %d bytes (the largest packet) to %d (the most credit that a port can offer), not %d",
			leastBuffer, maxBlocks*blockSize, c.BufferSize)
	case c.Threads < 0:
		return fmt.Errorf("%d is not a number of threads", c.Threads)
	}
	return nil
}

// Engine returns the engine that runs the fabric.
func (f *Fabric) Engine() *sim.Engine { return f.engine }

// Lookahead returns the least delay with which one node may affect another, which is that of the shortest cable.
func (f *Fabric) Lookahead() sim.Duration { return f.lookahead }

// Topology returns the topology that the fabric was made from.
func (f *Fabric) Topology() *topo.Topology { return f.topology }

// Seed returns the seed of the fabric's random streams.
func (f *Fabric) Seed() sim.Seed { return f.config.Seed }

// Node returns the node at an index of the topology.
func (f *Fabric) Node(i topo.NodeIndex) *Node { return &f.nodes[i] }

// Port returns a port, or nil if the topology has no such port.
func (f *Fabric) Port(end topo.Endpoint) *Port {
	if uint(end.Node) >= uint(len(f.nodes)) {
		return nil
	}
	return f.nodes[end.Node].Port(end.Port)
}

func (f *Fabric) portOf(e sim.Upcoming) *Port { return f.portAt(e.Node(), e.Port()) }

func (f *Fabric) portAt(node sim.NodeID, port uint8) *Port {
	return unchecked.At(f.ports, f.indexAt(node, port))
}

func (f *Fabric) indexAt(node sim.NodeID, port uint8) uint32 {
	return unchecked.At(f.directory, uint32(node)).firstPort + uint32(port)
}
