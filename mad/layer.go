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

// Sizes of a QP's queues, in MADs.
const (
	DefaultSendQueue = 128
	DefaultRecvQueue = 512
	MinQueue         = 64
	MaxQueue         = 8192
)

// Config describes a layer. The zero value is Linux's on port 1 of a CA.
type Config struct {
	// Port is the number of a CA's port; 0 stands for 1.
	Port wire.PortNum
	// SwitchPorts, if above 0, puts the layer on port 0 of a switch with so many others.
	SwitchPorts wire.PortNum
	// SendQueue and RecvQueue are clamped to [MinQueue] and [MaxQueue]; 0 stands for the default.
	SendQueue, RecvQueue int
	// LocalTime is how long an SMP takes that never leaves the node.
	LocalTime sim.Duration
	Profile   rmpp.Profile
	// OnTimeout, if not nil, is told whenever a send's timer fires, with the MAD that the send transmitted last.
	// It is for observers, and must not call the layer.
	OnTimeout func(port wire.PortNum, qp wire.QPN, to Address, m *wire.MAD)
}

// Layer is the MAD layer of one port. It allocates nothing until it is used.
type Layer struct {
	node   *sim.Node
	device Device
	config Config

	agents    map[AgentID]*Agent
	lastAgent AgentID
	services  map[service][]*claims // A slot for each OUI.

	queues   [2]sendQueue
	snoopers [2]snoopTable
	spare    *packet // A list of free ones.
}

// New returns the layer for a port of node.
func New(node *sim.Node, device Device, config Config) *Layer {
	config.SendQueue = min(max(cmp.Or(config.SendQueue, DefaultSendQueue), MinQueue), MaxQueue)
	config.RecvQueue = min(max(cmp.Or(config.RecvQueue, DefaultRecvQueue), MinQueue), MaxQueue)
	config.Port = max(config.Port, 1)
	if config.SwitchPorts > 0 {
		config.Port = 0
	}
	return &Layer{node: node, device: device, config: config}
}

// Node returns the node whose time the layer keeps, for agents that need timers.
func (l *Layer) Node() *sim.Node { return l.node }

// Port returns the number of the layer's port, which is 0 on a switch.
func (l *Layer) Port() wire.PortNum { return l.config.Port }

// QueueSizes returns the most MADs that the layer leaves posted on a QP, and how many arriving ones the device should
// have room for on each.
func (l *Layer) QueueSizes() (send, recv int) { return l.config.SendQueue, l.config.RecvQueue }

func (l *Layer) isSwitch() bool { return l.config.SwitchPorts > 0 }
