package device

import (
	"unsafe"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// On a large fabric, a device's state has left the processor's cache by the time of its next packet. So the device is a
// [fabric.Forecaster]: it follows each packet's way to its QP ahead of time, a pointer at each stage. None of this changes a result.

// The places of two cache lines that are much used, besides the device's first three. At stage 0 they are found by arithmetic, because Go would check a
// pointer to a field by reading the device, and so wait for it.
const (
	portLine = unsafe.Offsetof(Device{}.first)
	workLine = unsafe.Offsetof(Device{}.cores)
)

// recentMemory has the addresses of the region and the slots that a QP has used last. Its next packet mostly needs the
// same ones or the next slot, and the way to them is too long to follow.
type recentMemory struct {
	region, send, receive uintptr
}

// beforeCheck lists what [QP.region] reads of a region.
func beforeCheck(region uintptr, lines *prefetch.List) {
	lines.AddTwo(region, region+unsafe.Offsetof(Region{}.Memory))
}

// beforeRereading lists what a packet needs for which a WQE is read again, once the requester is loaded.
func (q *QP) beforeRereading(lines *prefetch.List) {
	if slot := q.recent.send; slot != 0 {
		lines.AddTwo(slot, slot+uintptr(q.sendRing.Stride))
		lines.AddTwo(prefetch.OfInterface(&q.sendRing.Memory), prefetch.Of(&q.abandoned))
		beforeCheck(q.recent.region, lines)
	}
}

// BeforeArrivals is part of [fabric.Forecaster].
func (*Device) BeforeArrivals(stage fabric.Stage, arrivals []fabric.Arrival, lines *prefetch.List) {
	for _, a := range arrivals {
		d, isDevice := a.Model().(*Device)
		if !isDevice {
			continue
		}
		if stage == 0 {
			lines.AddFour(d.line(0), d.line(prefetch.Line), d.line(2*prefetch.Line), d.line(portLine))
			continue
		}
		p := a.Packet
		place := uint32(p.BTH.DestQP - FirstQP)
		if stage == 1 {
			lines.AddTwo(d.qps.address(place), d.regions.address(0))
			continue
		}
		switch q := d.qps.at(place); {
		case q == nil:
		case stage == 2:
			lines.AddLines(prefetch.Of(q), 3)
		case p.BTH.Opcode.IsResponse():
			q.beforeResponse(stage == 3, lines)
		case stage == 3:
			q.beforeRequest(p, lines)
		case q.receiveQueue != nil || q.reorder != nil || p.BTH.Flags&wire.AckRequested != 0:
			q.beforeStoring(p, lines)
		}
	}
}

func (d *Device) line(offset uintptr) uintptr { return prefetch.Of(d) + offset }

func (q *QP) beforeResponse(first bool, lines *prefetch.List) {
	switch r := q.requester; {
	case r == nil:
	case first:
		lines.AddLines(prefetch.Of(r), 3)
		lines.Add(prefetch.Of(r) + unsafe.Offsetof(requester{}.sendRing))
	default:
		q.beforeRereading(lines)
		lines.AddFour(r.requests.Address(0), r.requests.Address(1), prefetch.Of(r.sendCQ), prefetch.Of(r.sendCQ)+prefetch.Line)
	}
}

func (q *QP) beforeRequest(p *fabric.Packet, lines *prefetch.List) {
	region := q.recent.region
	if p.RETH.Key != 0 {
		region = prefetch.Of(q.device.regionOf(uint32(p.RETH.Key)))
	}
	beforeCheck(region, lines)
	if p.BTH.Flags&^wire.Solicited != 0 || q.transport != wire.RC {
		lines.AddFour(prefetch.OfFunc(&q.Delivered), prefetch.Of(q.reorder), prefetch.Of(q.reorder)+prefetch.Line, prefetch.Of(q.flow))
	}
	if q.receiveQueue != nil {
		lines.AddLines(prefetch.Of(q.receiveQueue), 2)
		lines.AddTwo(q.recent.receive, q.recent.receive+uintptr(mlx4.Unit))
	}
}

// beforeStoring lists what a packet needs that ends a message, takes a receive request, or may come out of order.
func (q *QP) beforeStoring(p *fabric.Packet, lines *prefetch.List) {
	if q.Delivered != nil {
		lines.AddLines(prefetch.OfReceiver(&q.Delivered), 2)
	}
	if q.reorder != nil {
		early := q.reorder.requests.packets
		lines.AddTwo(prefetch.At(early, 0), prefetch.At(early, uint32(len(early))))
	}
	if part := partOf(p.BTH.Opcode.Operation()); q.receiveQueue != nil && (part.kind == sendMessage || part.immediate) {
		lines.AddFour(prefetch.OfInterface(&q.recvRing.Memory), prefetch.Of(q.recvLandings.times), prefetch.Of(q.recvCQ), prefetch.Of(q.recvCQ)+prefetch.Line)
	}
}

// BeforeDepartures is part of [fabric.Forecaster]. A packet that leaves makes room for one of the QP whose turn is next.
func (*Device) BeforeDepartures(stage fabric.Stage, departures []fabric.Departure, lines *prefetch.List) {
	for i := range departures {
		leaving := &departures[i]
		d, isDevice := leaving.Model().(*Device)
		if !isDevice {
			continue
		}
		if stage == 0 {
			at := portLine + unsafe.Offsetof(port{}.lanes) + uintptr(leaving.VL)*unsafe.Sizeof(lane{})
			lines.AddFour(d.line(0), d.line(prefetch.Line), d.line(portLine), d.line(at+unsafe.Offsetof(d.first.lanes[0].held)))
			continue
		}
		if stage < 4 && d.first.Port == leaving.Port {
			d.first.beforeServing(stage, leaving.VL, d, lines)
		}
		if p := leaving.Packet(); stage >= 2 && p != nil && p.Tag()&(completeTag|asksTag|pacedTag) != 0 {
			d.beforeLeaving(stage, p, lines)
		}
	}
}

func (p *port) beforeServing(stage fabric.Stage, vl wire.VL, d *Device, lines *prefetch.List) {
	l := &p.lanes[vl&15]
	switch q := l.first; {
	case q == nil:
	case stage == 1:
		lines.AddTwo(d.bus.NextRead(), prefetch.Of(p.pacing))
		lines.AddLines(prefetch.Of(q), 3)
	case stage == 2:
		lines.AddTwo(prefetch.Of(q.requester), prefetch.Of(l.last))
		lines.AddIfAny(prefetch.Of(q.answers))
		if q.transport == wire.UD {
			lines.AddLines(prefetch.Of(q.requester)+unsafe.Offsetof(requester{}.sendLandings), 2)
		}
		q.beforePacing(lines)
	default:
		q.beforeSending(lines)
	}
}

// beforeLeaving lists what the QP of a packet needs, which is to be told when the packet leaves.
func (d *Device) beforeLeaving(stage fabric.Stage, p *fabric.Packet, lines *prefetch.List) {
	place := p.Tag()&mask24 - uint32(FirstQP)
	if stage == 2 {
		lines.AddTwo(d.qps.address(place), prefetch.Of(&d.qps))
		return
	}
	switch q := d.qps.at(place); {
	case q == nil:
	case stage == 3:
		lines.AddLines(prefetch.Of(q), 3)
	default:
		lines.AddLines(prefetch.Of(q.requester), 3)
		q.beforePacing(lines)
	}
}

// beforeSending lists what the QP's next packet is made from, once its halves are loaded.
func (q *QP) beforeSending(lines *prefetch.List) {
	if q.requester != nil {
		lines.Add(q.requests.Address(int(q.cursor - q.completed)))
		if q.transport == wire.UD {
			q.beforeRereading(lines)
		}
	}
	if q.answers != nil {
		lines.AddTwo(q.responses.Address(0), q.device.regions.address(0))
		beforeCheck(q.recent.region, lines)
	}
	if q.flow != nil && q.port.pacing != nil {
		lines.AddTwo(prefetch.At(q.port.pacing.table, uint32(q.flow.own.index)), prefetch.Of(q.flow.own.timer))
	}
}

func (q *QP) beforePacing(lines *prefetch.List) {
	if q.flow != nil {
		lines.AddLines(prefetch.Of(q.flow), 2)
	}
}

// BeforeWork is part of [fabric.Forecaster].
func (*Device) BeforeWork(stage fabric.Stage, work []fabric.Work, lines *prefetch.List) {
	for i := range work {
		if d, isDevice := work[i].Model().(*Device); isDevice {
			d.beforeWork(stage, work[i].Upcoming, lines)
		}
	}
}

func (d *Device) beforeWork(stage fabric.Stage, e sim.Upcoming, lines *prefetch.List) {
	switch kind := e.Kind(); {
	case stage == 0:
		lines.AddLines(d.line(0), 3)
		lines.AddTwo(d.line(portLine), d.line(workLine))
	case kind == fabric.HostWork:
		d.driver.BeforeWork(stage, e, lines)
	case kind == sim.TimerKind:
		d.beforeTurn(stage, d.clock.SubjectOf(e)-uint32(FirstQP), lines)
	case kind == fabric.DeviceWork && e.Port() == storeArrives:
		d.beforeDelivery(stage, e.Arg(), lines)
	}
}

// beforeTurn is for a QP that pacing lets send again.
func (d *Device) beforeTurn(stage fabric.Stage, place uint32, lines *prefetch.List) {
	if stage == 1 {
		lines.AddFour(d.qps.address(place), d.bus.NextRead(), prefetch.Of(d.first.pacing), prefetch.Of(d.first.Port))
		return
	}
	switch q := d.qps.at(place); {
	case q == nil:
	case stage == 2:
		lines.AddLines(prefetch.Of(q), 3)
	case stage == 3:
		lines.Add(prefetch.Of(q.requester))
		q.beforePacing(lines)
	default:
		q.beforeSending(lines)
		q.port.BeforeSend(q.path.SL, lines)
	}
}

// beforeDelivery is for a core's register write, which is most likely for the QP that was posted to last.
func (d *Device) beforeDelivery(stage fabric.Stage, core uint32, lines *prefetch.List) {
	switch q := d.posted; {
	case q == nil:
	case stage == 1:
		lines.AddFour(d.cores.address(core), d.regions.address(0), d.bus.NextRead(), prefetch.Of(d.first.Port))
		lines.AddLines(prefetch.Of(q), 3)
	case stage == 2:
		lines.AddTwo(prefetch.Of(d.cores.at(core)), d.qps.address(uint32(q.number-FirstQP)))
		lines.AddLines(prefetch.Of(q.requester), 2)
		lines.AddLines(prefetch.Of(q.requester)+unsafe.Offsetof(requester{}.sendLandings), 2)
	case stage == 3 && q.requester != nil:
		next := d.cores.at(core).inFlight.Address(0)
		lines.AddFour(next, next+prefetch.Line, q.sendLandings.Address(0), q.requests.Address(q.requests.Len()))
		beforeCheck(q.recent.region, lines)
		q.beforeSending(lines)
		q.port.BeforeSend(q.path.SL, lines)
	}
}
