package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/sim"
)

// This file is the second half of congestion control: the wait after each packet, by an index into the port's table.
// A static rate is kept by such waits too, and the longer of the two counts.
// A QP is paced where it takes its turn in a lane's round, so one that waits holds up no other.

// pacing holds the congestion control settings of a port.
type pacing struct {
	table   []attr.CCTEntry
	setting attr.CACongestionSetting
	log     func(attr.TriggerEvent)
	bySL    [16]*pacer // Used if the setting says so.
}

// SetPacing implements the Pacer of package sma. Until it is first called, packets pay nothing for congestion control.
func (d *Device) SetPacing(number wire.PortNum, setting *attr.CACongestionSetting, table []attr.CCTEntry, log func(attr.TriggerEvent)) {
	p := d.port(number)
	if p.pacing == nil {
		p.pacing = new(pacing)
	}
	p.pacing.setting, p.pacing.table, p.pacing.log = *setting, table, log
}

// expectRate turns pacing on if a static rate is below that of the port's cable. Its table has no delay until [Device.SetPacing] gives another.
func (p *port) expectRate(rate attr.PathRate) {
	if rate == 0 || p.pacing != nil {
		return
	}
	if _, slower := rate.Limit(p.CableRate()); slower {
		p.pacing = &pacing{table: make([]attr.CCTEntry, 1)}
	}
}

// A pacer spaces the packets of one QP, or of all QPs on one SL of a port.
type pacer struct {
	index   int      // The CCTI.
	since   sim.Time // When the index last fell, or left its minimum.
	nextAt  sim.Time // When the next packet may be fetched.
	waiting fifo.Queue[*QP]
	timer   *sim.Timer
}

// indexAt returns the index at a time. The CCTI timer is no event: its expiries are counted when the index is needed.
func (p *pacer) indexAt(now sim.Time, reaction *attr.Reaction, limit int) int {
	period := sim.Duration(reaction.Timer) * attr.CongestionTickPicoseconds
	if period > 0 && now.Sub(p.since) >= period {
		expiries := now.Sub(p.since) / period
		p.index, p.since = p.index-int(min(expiries, attr.MaxCCTEntries)), p.since.Add(expiries*period)
	}
	if p.index <= int(reaction.Min) || period == 0 { // The timer is not running.
		p.since = now
	}
	p.index = min(max(p.index, int(reaction.Min)), limit)
	return p.index
}

// raise acts on a BECN.
func (p *pacer) raise(now sim.Time, reaction *attr.Reaction, limit int) (before, after int) {
	before = p.indexAt(now, reaction, limit)
	p.index = min(before+int(reaction.Increase), limit)
	return before, p.index
}

// release gives the QPs that wait their turn, in order, until one of them has started another wait.
func (p *pacer) release(clock *sim.Node) {
	for p.waiting.Len() > 0 && p.nextAt <= clock.Now() {
		q := p.waiting.Take()
		q.flow.waitsFor = nil
		q.wake()
	}
	if p.waiting.Len() > 0 {
		p.timer.StartAt(p.nextAt)
	}
}

// flow is the state of congestion control at one QP.
type flow struct {
	own      pacer
	waitsFor *pacer
	// held is the bytes that the QP's delayed packets have in the send buffer, and share is how many they may have.
	held, share int
	counts      *Congestion
	// The counts have the least rate for slowdowns up to slowest, on a link that takes kibTime for a KiB.
	slowest int64
	kibTime sim.Duration
	rate    attr.PathRate // The static rate of the packet whose turn it is.
}

func (q *QP) congestionFlow() *flow {
	if d := q.device; q.flow == nil {
		if d.congestion == nil {
			d.congestion = map[wire.QPN]*Congestion{}
		}
		q.flow = &flow{counts: new(Congestion)}
		d.congestion[q.number] = q.flow.counts
	}
	return q.flow
}

func (q *QP) pacerFor(sl wire.SL) *pacer {
	pacing := q.port.pacing
	if pacing.setting.PortControl&attr.PerSL == 0 {
		return &q.congestionFlow().own
	}
	if pacing.bySL[sl&15] == nil {
		pacing.bySL[sl&15] = new(pacer)
	}
	return pacing.bySL[sl&15]
}

// mustWait reports whether pacing holds back the QP's next packet. If so, the QP will be woken when that may have changed.
func (q *QP) mustWait() bool {
	if q.isManagement() || !q.hasResponse() && !q.hasRequest() {
		return false
	}
	sl, rate := q.path.SL, q.path.StaticRate
	if q.transport == wire.UD {
		datagram := q.wqeAt(q.cursor).Datagram()
		sl, rate = datagram.To.SL, datagram.StaticRate
	}
	f, p, clock := q.congestionFlow(), q.pacerFor(sl), &q.device.clock
	if f.rate = rate; f.own.nextAt > p.nextAt {
		p = &f.own
	}
	switch {
	case f.waitsFor != nil, f.held > 0 && f.held >= f.share:
		return true
	case p.nextAt <= clock.Now():
		return false
	case p.timer == nil:
		p.timer = clock.NewTimer(func() { p.release(clock) })
	}
	f.waitsFor = p
	p.waiting.Add(q)
	p.timer.Subject = uint32(q.number)
	p.timer.StartAt(p.nextAt)
	return true
}

// pace starts the wait that follows a packet which the QP is about to hand to its port.
//
// A QP that is allowed a fraction of the link also gets only that fraction of the send buffer. Otherwise, while its link
// lacks credit, it would fill the buffer with packets that later leave back to back.
func (q *QP) pace(p *fabric.Packet) {
	if q.isManagement() || p.BTH.Opcode == wire.CNP || p.BTH.Opcode.Operation() == wire.Acknowledge {
		return
	}
	f := q.congestionFlow()
	f.share = q.device.sendBuffer()
	slowed := q.paceByIndex(p)
	if f.rate != 0 && q.paceByRate(p) || slowed {
		f.held += heldSize(p.Len())
		p.SetTag(p.Tag() | pacedTag)
	}
}

// paceByIndex is the part of [QP.pace] for congestion control. It reports whether there is a wait.
func (q *QP) paceByIndex(p *fabric.Packet) bool {
	const eight = 1 << attr.MaxShift
	f, pacing, pacer, now := q.flow, q.port.pacing, q.pacerFor(p.LRH.SL), q.device.clock.Now()
	entry := pacing.table[pacer.indexAt(now, &pacing.setting.BySL[p.LRH.SL&15], len(pacing.table)-1)]
	slowdown := eight + entry.Eighths()
	if slowdown == eight {
		return false
	}
	f.share = int(int64(f.share) * eight / slowdown)
	packetTime := q.port.WireTime(p.PacketSize(p.Len()))
	pacer.nextAt = now.Add(packetTime + packetTime>>entry.Shift()*sim.Duration(entry.Multiplier()))
	if kibTime := q.port.WireTime(1 << 10); slowdown > f.slowest || kibTime != f.kibTime {
		f.slowest, f.kibTime = slowdown, kibTime
		q.countRate(q.port.Rate().BitsPerSecond() * eight / slowdown)
	}
	return true
}

// paceByRate is the part of [QP.pace] for a static rate. It reports whether there is a wait.
func (q *QP) paceByRate(p *fabric.Packet) bool {
	f, link := q.flow, q.port.Rate()
	pace, slower := f.rate.Limit(link)
	if !slower {
		return false
	}
	f.share = min(f.share, int(int64(q.device.sendBuffer())*pace.BitsPerSecond()/link.BitsPerSecond()))
	numerator, denominator := pace.ByteTime()
	packetTime := sim.Duration(int64(p.PacketSize(p.Len())+pace.FramingBytes()) * numerator / denominator)
	f.own.nextAt = max(f.own.nextAt, q.device.clock.Now().Add(packetTime))
	return true
}

func (q *QP) countRate(rate int64) {
	for _, counts := range q.counts() {
		if counts.LeastRate == 0 || rate < counts.LeastRate {
			counts.LeastRate = rate
		}
	}
}

// pacedLeft frees the room of a packet with [pacedTag] in its QP's share of the send buffer.
func (d *Device) pacedLeft(p *fabric.Packet) {
	if q := d.qp(wire.QPN(p.Tag() & mask24)); q != nil {
		q.flow.held -= heldSize(p.Len())
		q.wake()
	}
}
