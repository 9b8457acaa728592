package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Forecast implements [fabric.Forecaster]. On a large fabric, a device's state has left the processor's cache by the time of
// its next event. So the way of each event to its QP is followed ahead of time, in several passes over the events.
func (*Device) Forecast(arrivals []fabric.Arrival, departures []fabric.Departure, work []fabric.Work) (sum prefetch.Sum) {
	if len(arrivals) > 0 {
		sum += beforeArrivals(arrivals)
	}
	if len(departures) > 0 {
		sum += beforeDepartures(departures)
	}
	for pass := range WorkPasses {
		for i := range work {
			if d, isDevice := work[i].Model().(*Device); isDevice {
				sum += d.beforeWork(pass, work[i].Upcoming)
			}
		}
	}
	return sum
}

// Pass counts the calls of a forecast for one event, from 0. Each follows the pointers in what the one before has loaded.
type Pass int

// WorkPasses is how many there are for an event that is no packet's.
const WorkPasses Pass = 4

// loadLines loads the lines of the device that every packet needs.
func (d *Device) loadLines() prefetch.Sum {
	return prefetch.One(&d.node) + prefetch.One(&d.bus) + prefetch.One(&d.qps) + prefetch.One(&d.first)
}

func beforeArrivals(arrivals []fabric.Arrival) (sum prefetch.Sum) {
	var qps [sim.ReadAheadSpan]*QP
	for _, a := range arrivals {
		if d, isDevice := a.Model().(*Device); isDevice {
			sum += d.loadLines()
		}
	}
	for i, a := range arrivals {
		if d, isDevice := a.Model().(*Device); isDevice {
			if qps[i] = d.qps.at(uint32(a.Packet.BTH.DestQP - FirstQP)); qps[i] != nil {
				sum += prefetch.Three(qps[i])
			}
		}
	}
	for i, a := range arrivals {
		switch q := qps[i]; {
		case q == nil || q.port == nil:
		case a.Packet.BTH.Opcode.IsResponse():
			sum += q.beforeResponse(a.Packet)
		default:
			sum += q.beforeRequest(a.Packet)
		}
	}
	return sum
}

// beforeCheck loads what [QP.region] reads for a key.
func (d *Device) beforeCheck(key uint32) prefetch.Sum {
	if r := d.regionOf(key); r != nil {
		return prefetch.One(r) + prefetch.One(&r.Memory)
	}
	return 0
}

func (q *QP) beforeResponse(p *fabric.Packet) (sum prefetch.Sum) {
	r := q.requester
	if r == nil {
		return 0
	}
	if sum = prefetch.Three(r) + r.requests.Load(0); p.Len() > 0 {
		sum += r.sendRing.Load(r.completed) + q.device.beforeCheck(q.recentKey)
	}
	if p.BTH.Opcode.Operation() != wire.ReadResponseMiddle {
		sum += r.requests.Load(1) + r.sendCQ.beforeReport()
	}
	return sum
}

func (q *QP) beforeRequest(p *fabric.Packet) (sum prefetch.Sum) {
	key := q.recentKey
	if p.RETH.Key != 0 {
		key = uint32(p.RETH.Key)
	}
	sum = q.device.beforeCheck(key)
	if q.reorder != nil {
		sum += q.reorder.beforeRequest(p.BTH.PSN == q.expected)
	}
	if q.receiveQueue == nil && p.BTH.Flags&wire.AckRequested == 0 {
		return sum
	}
	part := partOf(p.BTH.Opcode.Operation())
	if part.last {
		prefetch.Receiver(&q.Delivered)
		sum += q.port.BeforeSend(q.path.SL)
	}
	if r := q.receiveQueue; r != nil && (part.kind == sendMessage || part.immediate) {
		if sum += prefetch.Two(r) + r.recvRing.Load(r.consumed) + prefetch.IfAny(r.recvLandings.times); part.last {
			sum += r.recvCQ.beforeReport()
		}
	}
	return sum
}

// beforeRequest loads the end of the list that an early packet joins, or the first packets that one in order may release.
func (r *reordering) beforeRequest(inOrder bool) prefetch.Sum {
	early, sum := r.requests.packets, prefetch.Two(r)
	if !inOrder {
		return sum + prefetch.At(early, len(early)/2) + prefetch.At(early, len(early)-1) + prefetch.One(r.count)
	}
	const likely = 3
	for _, e := range early[:min(len(early), likely)] {
		sum += prefetch.Two(e.kept)
	}
	return sum + prefetch.IfAny(r.requests.timer)
}

// beforeReport loads what [QP.report] needs of a CQ, which may be nil.
func (c *CQ) beforeReport() prefetch.Sum {
	if c == nil {
		return 0
	}
	prefetch.Receiver(&c.coming)
	return prefetch.Two(c) + c.inFlight.Load(c.inFlight.Len())
}

// beforeDepartures is for packets that leave. Each makes room for one of the QP whose turn is next.
func beforeDepartures(departures []fabric.Departure) (sum prefetch.Sum) {
	var next, told [sim.ReadAheadSpan]*QP
	for i := range departures {
		if d, isDevice := departures[i].Model().(*Device); isDevice {
			sum += d.loadLines() + prefetch.One(&d.first.lanes[departures[i].VL&15].held)
		}
	}
	for i := range departures {
		leaving := &departures[i]
		d, isDevice := leaving.Model().(*Device)
		if !isDevice {
			continue
		}
		if l := &d.first.lanes[leaving.VL&15]; l.first != nil {
			next[i] = l.first
			sum += d.bus.LoadNextRead() + prefetch.Three(l.first) + prefetch.One(l.last)
		}
		if p := leaving.Packet(); p != nil && p.Tag()&(completeTag|asksTag|pacedTag) != 0 {
			if told[i] = d.qps.at(p.Tag()&mask24 - uint32(FirstQP)); told[i] != nil {
				sum += prefetch.Three(told[i])
			}
		}
	}
	for i := range departures {
		if q := next[i]; q != nil {
			sum += q.beforeSending()
		}
		if q := told[i]; q != nil && q.requester != nil {
			if sum += prefetch.Three(q.requester); q.flow != nil { // Its share of the send buffer has room again.
				sum += q.beforeSending()
			}
		}
	}
	return sum
}

// beforeSending loads what the QP's next packet is made from.
func (q *QP) beforeSending() (sum prefetch.Sum) {
	if r := q.requester; r != nil {
		if sum = prefetch.One(&r.sending) + r.requests.Load(int(r.cursor-r.completed)); q.transport == wire.UD {
			sum += r.sendRing.Load(r.cursor)
		}
	}
	if q.answers != nil {
		sum += q.responses.Load(0) + q.device.beforeCheck(q.recentKey)
	}
	if f := q.flow; f != nil && q.port.pacing != nil {
		sum += prefetch.Two(f) + prefetch.At(q.port.pacing.table, f.own.index) + prefetch.IfAny(f.own.timer)
	}
	return sum
}

func (d *Device) beforeWork(pass Pass, e sim.Upcoming) prefetch.Sum {
	switch kind := e.Kind(); {
	case pass == 0:
		return d.loadLines() + prefetch.One(&d.cores) + prefetch.One(&d.posted)
	case kind == fabric.HostWork:
		return d.driver.BeforeWork(pass, e)
	case kind == sim.TimerKind:
		return d.qps.at(d.clock.SubjectOf(e) - uint32(FirstQP)).beforeTurn(pass)
	case kind == fabric.DeviceWork && e.Port() == storeArrives:
		return d.beforeDelivery(pass, d.cores.at(e.Arg()))
	}
	return 0
}

// beforeTurn is for a QP that is about to send, and that may be nil.
func (q *QP) beforeTurn(pass Pass) prefetch.Sum {
	switch {
	case q == nil || pass > 2:
		return 0
	case pass == 1:
		return prefetch.Three(q)
	case q.port == nil:
		return 0
	}
	return q.device.bus.LoadNextRead() + q.beforeSending() + q.port.BeforeSend(q.path.SL)
}

// beforeDelivery is for a core's register write, which is most likely for the QP that was posted to last.
func (d *Device) beforeDelivery(pass Pass, core *Core) prefetch.Sum {
	q := d.posted
	switch sum := q.beforeTurn(pass); {
	case pass == 1:
		return sum + core.inFlight.Load(0)
	case pass == 2 && q != nil && q.requester != nil:
		return sum + prefetch.Two(q.requester) + q.sendLandings.Load(0) + q.requests.Load(q.requests.Len()) + d.beforeCheck(q.recentKey)
	}
	return 0
}

// BeforePoll loads what a poll will need of the device, and returns the QP of the CQ's newest entry.
func (c *CQ) BeforePoll() (wire.QPN, prefetch.Sum) {
	return c.newest, prefetch.Two(c) + c.inFlight.Load(0) + prefetch.One(&c.device.payloads)
}
