package fabric

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Node is a CA, switch or router as its links see it.
type Node struct {
	// The first cache line is all that a packet needs of a switch's node.
	sim            sim.Node
	fabric         *Fabric
	relay          Relay
	onForward      func(out *Port, packet *Packet)
	dataHops       uint64
	firstPort      uint32 // The index of port 0 among the fabric's ports.
	lastPort       wire.PortNum
	isSwitch       bool
	stalled        bool
	watchesForward bool // Forward is among the kinds observed or faulted, or onForward is set.

	// An end node needs the second too.
	worker   *worker
	digest   Digest
	serial   uint32
	observed kindSet // The kinds of event that some observer may want from this node.
	faulted  kindSet // Those that some fault may act on.
	hooks    Hooks

	ports      []Port // By number. An end node's port 0 is unused.
	spec       *topo.Node
	rand       *sim.Rand
	vl15Buffer int
	parked     []parkedPacket
	faults     map[faultNumber]*faultState
	off        bool
	switchLife wire.TimeCode
	_          [112]byte // Makes it five cache lines. With four, the nodes' first lines would all compete for a quarter of the cache.
}

// Hooks are how a node's model hears from its ports. Any may be nil.
type Hooks struct {
	Packets PacketHandler
	// StateChanged is called when a port has entered another logical state.
	StateChanged func(port *Port)
	// RateChanged is called when [Fabric.SetLinkRate] has changed the rate of a port's link.
	RateChanged func(port *Port)
}

// PacketHandler is the part of a node's model that deals with the packets which end or begin at the node.
type PacketHandler interface {
	// Arrive is given a whole and sound packet that is for this node. It must call [Port.Consume] or [Port.Drop]
	// on in, before it returns or from an event that it schedules.
	Arrive(in *Port, packet *Packet)
	// Leave is called once for each packet given to [Port.Send], but never from within it: when the packet starts
	// to go out, or is discarded instead. It borrows the packet, whose tail will have left at tailAt.
	Leave(out *Port, packet *Packet, tailAt sim.Time)
}

// OnArrival is a [PacketHandler] that need not know when its packets leave.
type OnArrival func(in *Port, packet *Packet)

// Arrive calls the function.
func (f OnArrival) Arrive(in *Port, packet *Packet) { f(in, packet) }

// Leave does nothing.
func (OnArrival) Leave(*Port, *Packet, sim.Time) {}

// Relay is the part of a switch that decides where packets go.
type Relay interface {
	// Relay is given each packet whose head has come through the switch's pipeline, and each copy that it has made.
	// It must call one of [Port.Forward], [Port.Deliver], [Port.Replicate] and [Port.Drop].
	Relay(in *Port, packet *Packet)
}

// defaultVL15Buffer is how many subnet management packets a port can hold, unless [Node.SetVL15Buffer] says otherwise.
const defaultVL15Buffer = 64

// noExits is the table of a switch that has no relay.
var noExits []wire.PortNum

func (f *Fabric) buildNodes() {
	total := 0
	for spec := range f.topology.Nodes() {
		total += spec.NumPorts() + 1
	}
	f.nodes, f.directory, f.ports = make([]Node, f.topology.Len()), make([]directoryEntry, f.topology.Len()), make([]Port, total)
	ports, settings := f.ports, make([]portSettings, total)
	for spec := range f.topology.Nodes() {
		n, count := &f.nodes[spec.Index()], spec.NumPorts()+1
		*n = Node{
			ports: ports[:count:count], sim: *f.engine.Node(sim.NodeID(spec.Index())), fabric: f,
			isSwitch: spec.Type() == wire.Switch, spec: spec, vl15Buffer: defaultVL15Buffer, switchLife: wire.Unlimited,
			firstPort: uint32(total - len(ports)), lastPort: wire.PortNum(spec.NumPorts()),
		}
		f.directory[spec.Index()] = directoryEntry{firstPort: n.firstPort}
		if n.isSwitch {
			f.directory[spec.Index()].likelyExits = &noExits
		}
		n.worker = &f.workers[n.sim.Worker()]
		for number := range n.ports {
			n.ports[number].init(n, wire.PortNum(number), &settings[number])
		}
		ports, settings = ports[count:], settings[count:]
	}
}

// Attach makes hooks the node's model.
func (n *Node) Attach(hooks Hooks) {
	n.hooks = hooks
	n.reviewPorts()
}

func (n *Node) reviewPorts() {
	for i := range n.ports {
		n.ports[i].review()
	}
}

// AttachRelay makes relay decide the way of the packets that enter a switch. LikelyExits points to a table of the port
// by which a packet for each LID will most likely leave. It serves to load that port into the cache early, and affects only speed.
func (n *Node) AttachRelay(relay Relay, likelyExits *[]wire.PortNum) {
	n.relay, n.fabric.directory[n.Index()].likelyExits = relay, likelyExits
	n.reviewPorts()
}

// OnForward has a switch call see with each packet that it relays, as that starts to leave. See may change the packet's
// flags, before observers and faults look at it. It finds the packet out of its lane's queue, and its credit not yet spent.
func (n *Node) OnForward(see func(out *Port, packet *Packet)) {
	n.onForward = see
	n.reviewWatchers()
}

// Sim returns the node's handle on simulated time.
func (n *Node) Sim() *sim.Node { return &n.sim }

// Fabric returns the fabric that the node is part of.
func (n *Node) Fabric() *Fabric { return n.fabric }

// Spec returns what the topology says of the node.
func (n *Node) Spec() *topo.Node { return n.spec }

// Index returns the node's position in the topology.
func (n *Node) Index() topo.NodeIndex { return topo.NodeIndex(n.sim.ID()) }

// Port returns a port, or nil if the node has none of that number. Only a switch has a port 0.
func (n *Node) Port(number wire.PortNum) *Port {
	if number > n.lastPort || number == 0 && !n.isSwitch {
		return nil
	}
	return n.port(number)
}

// Ports returns the ports by number, from 0. That of an end node is unused.
func (n *Node) Ports() []Port { return n.ports }

func (n *Node) port(number wire.PortNum) *Port { return &n.fabric.ports[n.firstPort+uint32(number)] }

// Rand returns the node's own random stream.
func (n *Node) Rand() *sim.Rand {
	if n.rand == nil {
		n.rand = sim.NewRand(n.fabric.config.Seed, "node", n.spec.ID())
	}
	return n.rand
}

// SetVL15Buffer sets how many subnet management packets each of the node's ports can hold.
func (n *Node) SetVL15Buffer(packets int) { n.vl15Buffer = packets }
