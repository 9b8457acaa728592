package device

import (
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// CQ is the device's side of a completion queue.
type CQ struct {
	ring    *mlx4.CQRing
	written func(at sim.Time)
	number  uint32

	produced  mlx4.Index
	solicited mlx4.Index // What produced was after the latest entry that is solicited or an error.
	armed     mlx4.ArmCommand
	sequence  uint8
	overrun   bool
}

// CreateCQ takes a ring into use. Written stands for a core that watches the ring: it is told when each entry will
// land, and must not call the device.
func (d *Device) CreateCQ(ring *mlx4.CQRing, written func(at sim.Time)) *CQ {
	c := &CQ{ring: ring, written: written, number: d.cqs.len(), sequence: 1}
	d.cqs.set(c.number, c)
	return c
}

// DestroyCQ forgets a CQ that no QP uses.
func (d *Device) DestroyCQ(c *CQ) { d.cqs.set(c.number, nil) }

// Number returns the number by which doorbells and events name the CQ.
func (c *CQ) Number() uint32 { return c.number }

// report writes a completion. If the CQ has no room, the QP fails with it.
func (q *QP) report(c *CQ, entry *mlx4.CQE, solicited bool) {
	d := q.device
	if !c.overrun && c.ring.Overruns(c.produced) {
		c.overrun = true
		d.interrupt(Event{CQOverrun, c.number})
	}
	if c.overrun {
		d.clock.Schedule(d.clock.Now(), d.work, qpFails, uint32(q.number))
		return
	}
	entry.QP = q.number
	d.write(mlx4.CQESize)
	c.ring.Write(c.produced, entry, d.landed)
	c.produced++
	c.written(d.landed)

	solicited = solicited || entry.Syndrome != 0
	if solicited {
		c.solicited = c.produced
	}
	if c.armed == mlx4.ArmAny || c.armed == mlx4.ArmSolicited && solicited {
		d.notify(c)
	}
}

// arm acts on a CQ doorbell. An entry that software had not polled when it rang raises the event at once.
func (d *Device) arm(a mlx4.Arm) {
	c := d.cqs.at(a.CQ)
	if c == nil || a.Sequence != c.sequence&3 {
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
