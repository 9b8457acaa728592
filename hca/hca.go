package hca

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// Driver is the software that posts verbs' work. It decides which posts go by BlueFlame.
type Driver uint8

// The drivers.
const (
	// User is rdma-core's provider, with one BlueFlame register for each [Context].
	User Driver = iota
	// Kernel2012 is Linux's mlx4 driver with the BlueFlame patch of 2012: a register for each QP that can inline.
	Kernel2012
)

func (d Driver) String() string {
	if d == Kernel2012 {
		return "kernel-2012"
	}
	return "user"
}

// Config describes an adapter. The zero value has every default.
type Config struct {
	// Model is by default [ModelFor] the node's fastest cable.
	Model Model
	// Tune, if not nil, may change the model's parameters.
	Tune   func(*Adapter)
	Driver Driver
	// BlueFlameSplit is the chance that the processor splits a BlueFlame write, which then serves only as a doorbell.
	BlueFlameSplit sim.Chance
	// SMPBuffers, if above 0, is the most SMPs that can wait at a port for the host. Otherwise QP0 has the MAD layer's receive queue.
	SMPBuffers int
	PKeyCache  PKeyCacheConfig
}

// HCA is an adapter with its driver. It allocates its rings and tables when they are first used.
type HCA struct {
	node    *fabric.Node
	device  *device.Device
	host    host
	verbs   *verbs
	adapter Adapter
	config  Config
	layers  mad.Config

	memory   hostMemory
	kernel   *kernel
	sma      *sma.Agent
	ports    portWatch
	commands uint64
}

// New makes an adapter the model of a CA or a router, with a MAD layer on each port. Only the director may call it.
func New(node *fabric.Node, config Config, layers mad.Config) (*HCA, error) {
	config.Model = cmp.Or(config.Model, ModelFor(fastestCable(node)))
	h := &HCA{node: node, adapter: config.Model.Adapter(), config: config, layers: layers}
	if config.Tune != nil {
		config.Tune(&h.adapter)
	}
	if err := h.checkConfig(); err != nil {
		return nil, fmt.Errorf("hca: node %v: %w", node.Spec(), err)
	}
	h.host.init(node)
	h.device = device.New(node, h.adapter.deviceConfig(config.BlueFlameSplit), (*interrupts)(h))
	node.Attach(fabric.Hooks{
		Packets:      h.device,
		StateChanged: func(port *fabric.Port) { h.portChanged(port.Number()) },
	})
	return h, nil
}

func fastestCable(node *fabric.Node) (fastest wire.Speed) {
	for port := range node.Spec().Peers() {
		fastest = max(fastest, node.Port(port).CableRate().Speed)
	}
	return fastest
}

func (h *HCA) checkConfig() error {
	switch c := &h.config; {
	case h.node.Spec().Type() == wire.Switch:
		return fmt.Errorf("a switch has no adapter")
	case c.Model < ConnectX2 || c.Model > ConnectX8:
		return fmt.Errorf("there is no model %v; use %v to %v", c.Model, ConnectX2, ConnectX8)
	case c.Driver > Kernel2012:
		return fmt.Errorf("there is no driver %d; use User or Kernel2012", c.Driver)
	}
	return h.adapter.check()
}

// Node returns the node that the adapter is the model of.
func (h *HCA) Node() *fabric.Node { return h.node }

// Model returns the adapter's model.
func (h *HCA) Model() Model { return h.config.Model }

// Adapter returns the parameters that are in force.
func (h *HCA) Adapter() Adapter { return h.adapter }

// CheckSlot returns a warning if the adapter's PCIe slot is slower than the cable at a port, so that traffic cannot fill
// that. Otherwise, and for a port without a cable, it returns nil.
func (h *HCA) CheckSlot(port wire.PortNum) error {
	if !h.hasPort(port) {
		return nil
	}
	return h.adapter.checkSlot(h.node.Port(port).CableRate())
}

func (h *HCA) hasPort(port wire.PortNum) bool { return h.node.Port(port) != nil }

// SMA returns the subnet and performance management agents in the device's firmware.
func (h *HCA) SMA() *sma.Agent {
	if h.sma == nil {
		h.sma = sma.New(h.node, h.MAD)
		h.sma.AttachPacer(h.device)
	}
	return h.sma
}

// DeviceCommands returns how many MADs the driver has passed to the firmware.
func (h *HCA) DeviceCommands() uint64 { return h.commands }

// madCommand passes a MAD to the firmware. The driver waits for the answer, which delays its next post.
func (h *HCA) madCommand(port wire.PortNum, from mad.Address, m, reply *wire.MAD) mad.Verdict {
	h.commands++
	h.inKernel().thread.spend(h.adapter.CommandTime)
	return h.SMA().Process(port, from, m, reply)
}

// interrupts is the HCA as a [device.Driver]. It is a type of its own so that these methods are not exported.
type interrupts HCA

func (i *interrupts) OpenManagement(port wire.PortNum, qp wire.QPN) {
	(*HCA)(i).madPort(port).queue(qp)
}

func (i *interrupts) Violation(port wire.PortNum, headers *wire.Headers, reason fabric.DropReason) {
	if agent := (*HCA)(i).SMA(); reason == fabric.BadPKey {
		agent.BadPKey(port, headers)
	} else {
		agent.BadQKey(port, headers)
	}
}

func (i *interrupts) GIDs() device.GIDTable { return (*HCA)(i).SMA() }

func (i *interrupts) Interrupt(e device.Event, at sim.Time) {
	i.host.at(at.Add(i.adapter.InterruptTime), func() { (*HCA)(i).dispatch(e) })
}
