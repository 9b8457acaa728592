package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Forecaster is a node's model that loads what events will need of it into the processor's cache ahead of time.
// It must change nothing, and a wrong guess costs only time.
type Forecaster interface {
	// Forecast is given at most [sim.ReadAheadSpan] events of each sort, whose nodes, ports and packets are loaded.
	// To save calls, one switch's model is shown the events of all switches, and one end node's those of all end nodes.
	// Each event names the model that it is for.
	Forecast([]Arrival, []Departure, []Work) prefetch.Sum
}

// Arrival is a packet that is about to reach a node.
type Arrival struct {
	known  *directoryEntry
	port   *Port
	Packet *Packet
}

// Departure is a lane whose port is about to be woken or given credit.
type Departure struct {
	known *directoryEntry
	Port  *Port
	lane  *sendLane
	VL    wire.VL
}

// Work is a timer of an end node, or its event of a kind from [DeviceWork] on.
type Work struct {
	known *directoryEntry
	sim.Upcoming
}

// Model returns the forecaster of the node, or nil.
func (a Arrival) Model() Forecaster { return a.known.forecaster }

// Model returns the forecaster of the node, or nil.
func (d *Departure) Model() Forecaster { return d.known.forecaster }

// Model returns the forecaster of the node, or nil.
func (w *Work) Model() Forecaster { return w.known.forecaster }

// Packet returns the packet that is to leave, or nil.
func (d *Departure) Packet() *Packet { return d.lane.head }

// BeforeSend loads what [Port.Send] needs for a service level.
func (p *Port) BeforeSend(sl wire.SL) prefetch.Sum {
	if vl := p.slToVL.of(sl); p.node.fabric.lanes.inUse().has(vl) {
		return prefetch.Two(p) + prefetch.One(p.sendLane(vl))
	}
	return 0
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
	node        *Node
	firstPort   uint32
	lastPort    wire.PortNum
}
