package mad

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Device is what a [Layer] needs of the port below it. In return the device calls [Layer.Receive] and
// [Layer.Complete], but never from within these methods.
type Device interface {
	// Post transmits a copy of m from QP0 or QP1. Unless it returns an error, a completion follows.
	Post(qp wire.QPN, to Address, m *wire.MAD) error
	// Process offers a MAD for this port to the device's own agents, such as its SMA, before any registered one.
	// It must not change m. If it returns [Replied] it has written every byte of reply, which for a directed
	// route has m's hop pointer and paths; the layer sets the direction bit.
	Process(from Address, m, reply *wire.MAD) Verdict
}

// Place is what a device tells its layer of where that sits. The zero value is port 1 of a CA.
type Place struct {
	Port wire.PortNum // Of a CA; 0 stands for 1. A switch leaves it 0.
	// SwitchPorts is the number of a switch's other ports, and 0 on any other node.
	SwitchPorts wire.PortNum
	// LocalTime is how long an SMP takes that never leaves the node.
	LocalTime sim.Duration
}

// Verdict is what a device did with a MAD.
type Verdict uint8

// The verdicts.
const (
	Declined Verdict = iota // The MAD goes on to the registered agents.
	Consumed
	Replied
)

// Completion is a device's report on a MAD that was posted. The zero value is success.
type Completion struct {
	Failed bool
	Vendor uint32 // The device's own code for the failure.
}
