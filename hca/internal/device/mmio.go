package device

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/sim"
)

// Core is the way from one processor core to the device's registers. Its writes arrive in order.
type Core struct {
	device   *Device
	number   uint32
	arrives  sim.Time
	inFlight fifo.Queue[chunk]
}

// chunk is one PCIe packet of a register write.
type chunk struct {
	address mlx4.BAR
	size    uint32   // Of the whole write.
	posted  sim.Time // Of a WQE: when it entered the ring. It is for measuring.
	data    [mlx4.Chunk]byte
}

// NewCore returns the way from one more core.
func (d *Device) NewCore() *Core {
	c := &Core{device: d, number: d.cores.len()}
	d.cores.set(c.number, c)
	return c
}

// Store writes a copy of data, at most a BlueFlame buffer, to a register. It leaves the core at the given time.
func (c *Core) Store(address mlx4.BAR, data []byte, at sim.Time) { c.Push(address, data, at, at) }

// Push is [Core.Store] for a WQE, which entered its ring at the time posted.
func (c *Core) Push(address mlx4.BAR, data []byte, posted, at sim.Time) {
	d := c.device
	for offset := 0; offset < len(data); offset += mlx4.Chunk {
		piece := c.inFlight.Push()
		piece.address, piece.size, piece.posted = address, uint32(len(data)), posted
		copy(piece.data[:], data[offset:])
	}
	c.arrives = max(c.arrives, d.bus.Store(at, len(data)))
	d.clock.Schedule(c.arrives, d.work, storeArrives, c.number)
}

// lastStore returns when the register writes that are in flight will all have arrived.
func (d *Device) lastStore() (last sim.Time) {
	for number := range d.cores.len() {
		last = max(last, d.cores.at(number).arrives)
	}
	return last
}

// deliver acts on the oldest write in flight.
func (c *Core) deliver() {
	var data [mlx4.BlueFlameBuffer]byte
	first := c.inFlight.At(0)
	address, size, posted := first.address, int(first.size), first.posted
	for offset := 0; offset < size; offset += mlx4.Chunk {
		copy(data[offset:], c.inFlight.Pop().data[:])
	}
	c.device.bus.Stored(c.device.clock.Now(), size)
	switch uar, offset, blueFlame := address.Decode(); {
	case blueFlame:
		c.device.takeBlueFlame(uar, data[:size], posted)
		c.noteWork()
	case offset == mlx4.SendDoorbell:
		if q := c.device.qpBehind(uar, mlx4.DoorbellQP(data[:])); q != nil {
			q.fetchWork()
		}
	case offset == mlx4.CQDoorbell:
		c.device.arm(mlx4.DecodeArm(data[:]))
	}
}

// qpBehind returns a QP if it exists and belongs to the UAR. A process cannot ring another's doorbell.
func (d *Device) qpBehind(uar mlx4.UAR, number wire.QPN) *QP {
	if q := d.qp(number); q != nil && q.uar == uar {
		return q
	}
	return nil
}

func (d *Device) takeBlueFlame(uar mlx4.UAR, wqe mlx4.WQE, posted sim.Time) {
	number, index := wqe.Pushed()
	q := d.qpBehind(uar, number)
	if q == nil {
		return
	}
	split := d.split > 0 && d.node.Rand().Hit(d.split)
	// A copy that is not the next WQE, or that a reset has overtaken, can only serve as a doorbell.
	now := d.clock.Now()
	if split || index != uint16(q.admitted()) || now <= q.staleUntil {
		q.fetchWork()
		return
	}
	d.Reach(Pushed, now)
	q.admit(wqe, posted, now)
	q.advance()
}

// fetchSize is how much of a WQE one read brings. The device learns only from that whether there is more, so a longer
// one takes a second round trip.
const fetchSize = 256

// fetchWork reads WQEs from the ring for as long as their owner bits are valid.
func (q *QP) fetchWork() {
	d := q.device
	now := d.clock.Now()
	d.Reach(Rung, now)
	for wqe := q.sendRing.Fetch(q.admitted(), now); wqe != nil; wqe = q.sendRing.Fetch(q.admitted(), now) {
		fetched := d.bus.ReadDescriptor(now, now, min(wqe.Size(), fetchSize))
		if rest := wqe.Size() - fetchSize; rest > 0 {
			fetched = d.bus.ReadDescriptor(now, fetched, rest)
		}
		d.Reach(WQEFetched, fetched)
		_, posted := q.sendRing.Entry(q.admitted())
		q.admit(wqe, posted, fetched)
	}
	q.advance()
}
