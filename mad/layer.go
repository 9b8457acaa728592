package mad

import (
	"cmp"
	"errors"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

// The errors that this package's errors wrap, after the errno that Linux gives.
var (
	ErrInvalid = errors.New("mad: invalid argument") // EINVAL
	ErrNoRoom  = errors.New("mad: no room")          // ENOMEM
)

// Bounds on a QP's queues, in MADs, as Linux has them.
const (
	MinQueue = 64
	MaxQueue = 8192
)

const defaultSendQueue, defaultRecvQueue = 128, 512

// Config holds the settings of a layer. The zero value is Linux's.
type Config struct {
	// SendQueue and RecvQueue are clamped to [MinQueue] and [MaxQueue]; 0 stands for 128 and 512.
	SendQueue, RecvQueue int
	Profile              rmpp.Profile
	// OnTimeout, if not nil, is told whenever a send's timer fires, with the MAD that the send transmitted last.
	// It is for observers, and must not call the layer.
	OnTimeout func(port wire.PortNum, qp wire.QPN, to Address, m *wire.MAD)
}

// Layer is the MAD layer of one port. It allocates nothing until it is used.
type Layer struct {
	node   *sim.Node
	device Device
	place  Place
	config Config

	agents    map[AgentID]*Agent
	lastAgent AgentID
	services  map[service][]*claims // A slot for each OUI.

	queues   [2]sendQueue
	snoopers [2]snoopTable
	spare    *packet // A list of free ones.
	crashing bool    // [Layer.Crash] is removing the agents.
}

// New is for a device, and returns the layer for one of its ports. A testbed has made those of all its nodes.
func New(node *sim.Node, device Device, place Place, config Config) *Layer {
	config.SendQueue = min(max(cmp.Or(config.SendQueue, defaultSendQueue), MinQueue), MaxQueue)
	config.RecvQueue = min(max(cmp.Or(config.RecvQueue, defaultRecvQueue), MinQueue), MaxQueue)
	if place.SwitchPorts == 0 {
		place.Port = max(place.Port, 1)
	}
	return &Layer{node: node, device: device, place: place, config: config}
}

// Node returns the node whose time the layer keeps, for agents that need timers.
func (l *Layer) Node() *sim.Node { return l.node }

// Port returns the number of the layer's port, which is 0 on a switch.
func (l *Layer) Port() wire.PortNum { return l.place.Port }

// QueueSizes returns the most MADs that the layer leaves posted on a QP, and how many arriving ones the device should
// have room for on each.
func (l *Layer) QueueSizes() (send, recv int) { return l.config.SendQueue, l.config.RecvQueue }

func (l *Layer) isSwitch() bool { return l.place.SwitchPorts > 0 }
