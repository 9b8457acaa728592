package device

import (
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/sim"
)

// CQ is the device's side of a completion queue.
type CQ struct {
	device   *Device
	ring     mlx4.Ring
	inFlight fifo.Queue[cqeWrite] // The latest entries, which are not yet in the ring.
	coming   func(lands sim.Time)
	number   uint32

	produced  mlx4.Index // Counts those in flight too.
	solicited mlx4.Index // What produced was after the latest entry that is solicited or an error.
	uar       mlx4.UAR
	armed     mlx4.ArmCommand
	sequence  uint8
	overrun   bool
}

// cqeWrite is an entry that is on its way to host memory.
type cqeWrite struct {
	lands sim.Time
	entry [mlx4.CQESize]byte
}

// CreateCQ takes a ring into use, which can be armed through a UAR. Coming is told when each entry will land, and must
// not call the device. The driver is to call [CQ.Land] from that time on, before anything looks at the ring.
func (d *Device) CreateCQ(ring mlx4.Ring, uar mlx4.UAR, coming func(lands sim.Time)) *CQ {
	c := &CQ{device: d, ring: ring, uar: uar, coming: coming, number: d.cqs.len(), sequence: 1}
	d.cqs.set(c.number, c)
	return c
}

// Land writes to memory the entries that land by a time, and the payloads before them.
// The time is that of the processor which is about to look, and so may be ahead of the node's.
func (c *CQ) Land(until sim.Time) {
	for c.inFlight.Len() > 0 && c.inFlight.At(0).lands <= until {
		index, w := c.produced-mlx4.Index(c.inFlight.Len()), c.inFlight.At(0)
		c.device.landPayloads(w.lands)
		if !c.ring.WriteCQE(index, &w.entry) {
			c.fail()
		}
		c.inFlight.Pop()
	}
}

// NextLanding returns when the oldest entry lands that is not yet in memory, or [sim.Never] if none is on its way.
func (c *CQ) NextLanding() sim.Time {
	if c.inFlight.Len() == 0 {
		return sim.Never
	}
	return c.inFlight.At(0).lands
}

// fail ends the use of a CQ that is full, or whose memory is not mapped.
func (c *CQ) fail() {
	if !c.overrun {
		c.overrun = true
		c.device.interrupt(Event{CQOverrun, c.number})
	}
}

// DestroyCQ forgets a CQ that no QP uses.
func (d *Device) DestroyCQ(c *CQ) { d.cqs.set(c.number, nil) }

// Number returns the number by which doorbells and events name the CQ.
func (c *CQ) Number() uint32 { return c.number }

// report sends a completion to host memory. If the CQ has no room, the QP fails with it.
func (q *QP) report(c *CQ, entry *mlx4.CQE, solicited bool) {
	d := q.device
	if c.overrun || !c.ring.HasRoom(c.produced) {
		c.fail()
		d.failSoon(q.number)
		return
	}
	entry.QP = q.number
	d.write(mlx4.CQESize)
	w := c.inFlight.Push()
	w.lands = d.landed
	entry.Encode(&w.entry)
	c.produced++
	c.coming(d.landed)

	solicited = solicited || entry.Syndrome != 0
	if solicited {
		c.solicited = c.produced
	}
	if c.armed == mlx4.ArmAny || c.armed == mlx4.ArmSolicited && solicited {
		d.notify(c)
	}
}

// arm acts on a CQ doorbell. An entry that software had not polled when it rang raises the event at once.
func (d *Device) arm(uar mlx4.UAR, a mlx4.Arm) {
	c := d.cqs.at(a.CQ)
	if c == nil || c.uar != uar || a.Sequence != c.sequence&3 || a.Command != mlx4.ArmAny && a.Command != mlx4.ArmSolicited {
		return
	}
	c.armed = max(c.armed, a.Command)
	unseen := (c.produced - a.Polled) & mask24
	if c.armed == mlx4.ArmAny && unseen > 0 || c.produced-c.solicited < unseen {
		d.notify(c)
	}
}

func (d *Device) notify(c *CQ) {
	c.armed = 0
	c.sequence++
	d.interrupt(Event{Completion, c.number})
}
