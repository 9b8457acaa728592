package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Forecaster is a node's model that can tell which of its memory an event will need, so that the memory is loaded into the
// processor's cache ahead of time. It must change nothing, and a wrong guess costs only time.
//
// Each event is shown at several stages, from 0 on. What is listed at one stage is loaded by the next, which can then follow
// the pointers there. To save calls, one switch's model is shown the events of all switches, and one end node's those of
// all end nodes. Each event names the model that it is for.
type Forecaster interface {
	// BeforeArrivals is for packets that come in. They are loaded from stage 1 on.
	BeforeArrivals(Stage, []Arrival, *prefetch.List)
	// BeforeDepartures is for lanes that will most likely send. Their ports are loaded from stage 1 on.
	BeforeDepartures(Stage, []Departure, *prefetch.List)
	// BeforeWork is for end nodes' timers, and their events of the kinds [DeviceWork] and [HostWork].
	BeforeWork(Stage, []Work, *prefetch.List)
}

// Stage counts the calls of a [Forecaster] for one event.
type Stage int

// Stages is how many there are.
const Stages = 5

// Arrival is a packet that is about to reach a node.
type Arrival struct {
	*directoryEntry
	Packet *Packet
}

// Departure is a lane whose port is about to be woken or given credit.
type Departure struct {
	*directoryEntry
	Port  *Port
	lane  *sendLane
	VL    wire.VL
	rival bool // The event does not name the lane, but it waits at the same port.
}

// Work is another event of an end node.
type Work struct {
	*directoryEntry
	sim.Upcoming
}

// Packet returns the packet that is to leave, or nil. It is loaded from stage 2 on.
func (d *Departure) Packet() *Packet { return d.lane.head }

// BeforeSend lists what [Port.Send] needs for a service level, once the port's first cache line is loaded.
func (p *Port) BeforeSend(sl wire.SL, lines *prefetch.List) {
	lanes := p.node.fabric.lanes.send[p.slToVL.of(sl)]
	lines.AddTwo(prefetch.Of(p)+cacheLine, prefetch.At(lanes, p.node.firstPort+uint32(p.number)))
}

// SetForecaster has a node's model help with reading ahead.
func (n *Node) SetForecaster(model Forecaster) {
	n.fabric.directory[n.Index()].forecaster = model
	if n.isSwitch {
		n.worker.reader.atSwitches = model
	} else {
		n.worker.reader.atEnds = model
	}
}

// directoryEntry is what reading ahead must know of a node before it has loaded any of it. It is small enough to stay in the cache.
type directoryEntry struct {
	forecaster  Forecaster
	likelyExits *[]wire.PortNum // Nil unless the node is a switch.
	firstPort   uint32
}

// Model returns the forecaster of the node, or nil.
func (e *directoryEntry) Model() Forecaster { return e.forecaster }
