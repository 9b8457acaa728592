package device

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// payloadWrite is payload that is on its way to host memory. Regions without backing need none.
type payloadWrite struct {
	lands   sim.Time
	memory  mlx4.Memory
	address uint64
	qp      wire.QPN
	data    []byte // Its array stays with its place in the queue, and is used again.
}

func (d *Device) stagingTime(size int) sim.Duration {
	return d.pipelines.Value().staging * sim.Duration(size) >> 10
}

// write times the way to host memory of bytes that have just arrived. It returns when they have left the port's
// buffer, and advances d.landed to when they are in memory.
func (d *Device) write(size int) (sent sim.Time) {
	sent, landed := d.bus.Write(d.clock.Now(), size)
	d.landed = max(d.landed, landed.Add(d.receiveLatency()+d.stagingTime(size)))
	return sent
}

// writePayload has data appear in a region at the time that it lands, so that a program which polls cannot see it early.
func (q *QP) writePayload(r *Region, address uint64, data []byte, lands sim.Time) {
	d := q.device
	if r.Memory == nil {
		return
	}
	// Writes land in order. An atomic's is timed apart from the others, so it may have to be brought forward.
	for i := d.payloads.Len() - 1; i >= 0 && d.payloads.At(i).lands > lands; i-- {
		d.payloads.At(i).lands = lands
	}
	w := d.payloads.Push()
	*w = payloadWrite{lands, r.Memory, address, q.number, append(w.data[:0], data...)}
	d.clock.Schedule(lands, d.work, payloadLands, 0)
}

// landPayloads makes the writes that land by a time. If the memory of one is no longer mapped, its QP fails.
func (d *Device) landPayloads(until sim.Time) {
	for d.payloads.Len() > 0 && d.payloads.At(0).lands <= until {
		w := d.payloads.Pop()
		if !w.memory.Write(w.address, w.data) {
			d.losePayload(w.qp)
		}
		w.memory = nil
	}
}

// losePayload fails a QP whose payload has found no memory. The completions that are already on their way behind the
// payload would report it as delivered, so they become errors.
func (d *Device) losePayload(number wire.QPN) {
	d.failSoon(number)
	q := d.qp(number)
	if q == nil {
		return
	}
	syndrome := mlx4.LocalProtection
	for _, c := range [...]*CQ{q.recvCQ, q.sendCQ} {
		for i := range c.inFlight.Len() {
			w := c.inFlight.At(i)
			var entry mlx4.CQE
			if entry.Decode(&w.entry); entry.QP == number && entry.Syndrome == 0 {
				entry.Syndrome, syndrome = syndrome, mlx4.Flushed
				entry.Encode(&w.entry)
			}
		}
	}
}

// readPayload fills a buffer from a region, or reports that the memory is not mapped.
// As on PCIe, a read does not pass the writes before it: it makes them land.
func (d *Device) readPayload(r *Region, address uint64, into []byte) bool {
	if r.Memory == nil {
		clear(into)
		return true
	}
	d.landPayloads(sim.Never)
	return copy(into, r.Memory.Read(address, len(into))) == len(into)
}
