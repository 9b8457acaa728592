// Package device is the hardware of an adapter: it reads work from rings and registers, moves payloads over PCIe,
// runs the UD, UC and RC transports, and writes completions.
//
// A driver reaches it only as a real one does: through host memory that the driver supplies, through registers
// ([Core.Store]), and by commands, which are most of the other exported methods. The device trusts commands, which a
// kernel would give. It trusts nothing in memory or in a register: a bad WQE ends with an error completion.
//
// Times are kept apart from memory. A processor's clock may run ahead of its node's, so the driver says when its stores
// land ([QP.SendLands], [QP.ReceiveLands]), and up to what time it looks at a CQ ([CQ.Land]).
//
// Each stage of a packet's way is a clock or a fixed delay. So the device schedules no event of its own for a packet,
// unless that brings bytes for a program's memory.
//
// Limitations: contexts and address translations are always cached on the card, receive WQEs are always prefetched,
// and there are no end-to-end credits or alternate paths.
package device

import (
	"unique"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/pcie"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Config holds the physical parameters of a device.
type Config struct {
	Bus pcie.Config
	// SendLatency and ReceiveLatency are what each packet spends in the two pipelines.
	SendLatency, ReceiveLatency sim.Duration
	// Staging is what a KiB of a packet adds to either.
	Staging sim.Duration
	// Gap is the idle time after each packet sent.
	Gap sim.Duration
	// SendBuffer is how many bytes of packets a lane may hold, fetched or being fetched.
	SendBuffer int
	// Split is the chance that a BlueFlame write arrives in pieces.
	Split sim.Chance
}

// Driver is the software to which a device reports.
type Driver interface {
	// Interrupt announces an event that reaches the host at a time. It must not call the device.
	Interrupt(e Event, at sim.Time)
	// OpenManagement asks for a port's QP0 or QP1, which is set up only when it is first needed.
	OpenManagement(port wire.PortNum, qp wire.QPN)
	// Violation reports a packet that is about to be dropped for its P_Key or Q_Key.
	Violation(port wire.PortNum, h *wire.Headers, reason fabric.DropReason)
	// GIDs returns the GID tables of the ports.
	GIDs() GIDTable
	// BeforeWork is that of a [fabric.Forecaster], for events of the kind [fabric.HostWork] and from stage 1 on.
	BeforeWork(fabric.Stage, sim.Upcoming, *prefetch.List)
}

// Event is an entry of the device's event queue.
type Event struct {
	Kind EventKind
	// Number is that of the QP, CQ or SRQ.
	Number uint32
}

// EventKind says what has happened.
type EventKind uint8

// The kinds of event.
const (
	Completion EventKind = iota
	CQOverrun
	QPFatal
	QPInvalidRequest
	QPAccessViolation
	Established
	LastWQEReached
	SRQLimitReached
)

// Device is one adapter.
type Device struct {
	// The first three cache lines, and the first port's, hold all that most packets need.
	node  *fabric.Node
	clock sim.Node
	// landed is when the latest write reaches host memory. Writes land in order.
	landed    sim.Time
	pipelines unique.Handle[pipelines]
	probe     func(Stage, sim.Time)
	_         [8]byte // With the 8 bytes that Go puts before an object of this size, it fills the line.
	bus       pcie.Bus
	qps       table[QP] // From FirstQP on; nil once destroyed.
	regions   table[Region]
	firstTwo  [2]*QP // Most devices have so few QPs that the table needs no memory elsewhere.
	first     port

	cores      table[Core]
	driver     Driver
	posted     *QP              // The one that was posted to last. It serves only prefetching.
	ports      table[port]      // From port 1; nil until used.
	adaptive   *AdaptiveRouting // Nil unless the device takes part in it.
	split      sim.Chance
	work       sim.Action
	management table[QP] // By managementNumber.
	cqs        table[CQ]
	gap        sim.Duration
	payloads   fifo.Queue[payloadWrite] // In the order that they land.
	outOfOrder map[wire.QPN]*uint64     // The count of each QP that has used adaptive routing. It outlives the QP.
	groups     map[wire.GID][]*QP       // The QPs that are attached to each multicast group.
	lastRoute  *wire.GRH                // That of the last datagram that was sent with one.
	srqs       uint32                   // How many were ever created.
	congestion map[wire.QPN]*Congestion // The counts of each QP that has a [flow]. They outlive the QP.
	recycled   fifo.Queue[wire.QPN]     // The numbers that the QPs of programs may have again.
}

// pipelines holds the parameters that each packet needs. Equal devices share them, so that they stay in the cache.
type pipelines struct {
	sendLatency, receiveLatency, staging sim.Duration
	sendBuffer                           int
}

func (d *Device) receiveLatency() sim.Duration { return d.pipelines.Value().receiveLatency }

func (d *Device) sendBuffer() int { return d.pipelines.Value().sendBuffer }

// The device's events, told apart by their port field.
const (
	storeArrives uint8 = iota
	qpFails
	payloadLands
)

// New returns the device of a node. It is to be the node's [fabric.PacketHandler].
func New(node *fabric.Node, config Config, driver Driver) *Device {
	d := &Device{
		node: node, clock: *node.Sim(), bus: pcie.New(config.Bus), driver: driver,
		gap: config.Gap, split: config.Split,
		pipelines: unique.Make(pipelines{config.SendLatency, config.ReceiveLatency, config.Staging, config.SendBuffer}),
	}
	d.qps = d.firstTwo[:0]
	node.SetForecaster(d)
	d.work = d.clock.NewAction(fabric.DeviceWork, d.handle)
	return d
}

func (d *Device) handle(e sim.Event) {
	switch e.Port() {
	case storeArrives:
		d.cores.at(e.Arg()).deliver()
	case payloadLands:
		d.landPayloads(e.At())
	case qpFails:
		if q := d.qp(wire.QPN(e.Arg())); q != nil && q.state != Error && q.state != Reset {
			q.raise(QPFatal)
			q.abort()
		}
	}
}

// failSoon puts a QP in the error state by an event of its own, for a caller that is in the middle of that QP's work.
func (d *Device) failSoon(qp wire.QPN) { d.clock.Schedule(d.clock.Now(), d.work, qpFails, uint32(qp)) }

func (d *Device) interrupt(e Event) {
	const eventSize = 32
	d.write(eventSize)
	d.driver.Interrupt(e, d.landed)
}

// Stage is a point on a message's way out of its node.
type Stage uint8

// The stages, as package hca describes them.
const (
	Posted Stage = iota + 1
	Pushed
	Rung
	WQEFetched
	PayloadFetched
)

// Probe has the device tell when messages reach each stage, which may be ahead of the node's time.
func (d *Device) Probe(probe func(Stage, sim.Time)) { d.probe = probe }

// reach tells the probe of a stage, if there is one.
func (d *Device) reach(stage Stage, at sim.Time) {
	if d.probe != nil {
		d.probe(stage, at)
	}
}
