package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

const (
	// suspiciousWait is how long a lane waits for credit before the director looks for a deadlock.
	suspiciousWait = sim.Millisecond
	// stalledLives is for how many head-of-queue lives a stalled lane discards its packets.
	stalledLives = 8
)

// watchdog drops a port's packets that have waited too long, and notices waits that may be a deadlock. Its timer is
// started when a packet first has to wait, and only when that fires does it look for what is overdue.
// So a congested port pays nothing for it with each packet.
type watchdog struct {
	port  *Port
	timer *sim.Timer
	due   sim.Time
	lanes *[wire.VL15]laneWatch // Allocated when a wait is first overdue.
}

// laneWatch is what the watchdog remembers of a lane. It tells one wait from another by when they began.
type laneWatch struct {
	suspected    sim.Time // The wait for which a deadlock check was asked.
	reported     sim.Time // The wait that was part of a deadlock.
	afterDrop    sim.Time // The freeAt of the lane after the last drop. Any packet that is sent changes that.
	dropsInARow  uint8
	stalledUntil sim.Time
}

// lifeOf returns the time that a code allows a packet, which may be for ever.
func lifeOf(code wire.TimeCode) sim.Duration {
	if code >= wire.Unlimited {
		return sim.Duration(sim.Never)
	}
	return sim.Duration(code.Picoseconds())
}

// earliestDeadline returns the first time at which a wait that begins now could need the watchdog.
func (p *Port) earliestDeadline() sim.Time {
	return p.node.sim.Now().Add(min(lifeOf(p.hoqLife), lifeOf(p.node.switchLife), suspiciousWait))
}

// startWatchdog makes sure that the watchdog fires in time for a wait that begins now.
func (p *Port) startWatchdog() {
	if p.waiting&dataLanes != 0 {
		p.watchAt(p.earliestDeadline())
	}
}

// reviewWatchdog applies a new limit on waiting, also to the packets that wait already.
func (p *Port) reviewWatchdog() {
	p.setFlag(needsWatchdog, true)
	if p.waiting&dataLanes != 0 {
		p.watchAt(p.node.sim.Now())
	}
}

// watchAt has the watchdog fire at a time, unless it is to fire earlier.
func (p *Port) watchAt(due sim.Time) {
	w := p.watchdog
	if w == nil {
		w = &watchdog{port: p, due: sim.Never}
		w.timer = p.node.sim.NewTimer(w.fire)
		p.watchdog = w
	}
	if due < w.due {
		w.due = due
		w.timer.StartAt(due)
	}
	p.setFlag(needsWatchdog, w.due > p.earliestDeadline())
}

func (w *watchdog) fire() {
	p, next := w.port, sim.Never
	now := p.node.sim.Now()
	w.due = sim.Never
	for vl := range (p.waiting & dataLanes).all {
		next = min(next, w.expire(vl, now), w.suspect(vl, now))
	}
	p.watchAt(next)
}

func (w *watchdog) lane(vl wire.VL) *laneWatch {
	if w.lanes == nil {
		w.lanes = new([wire.VL15]laneWatch)
		for i := range w.lanes {
			w.lanes[i] = laneWatch{suspected: sim.Never, reported: sim.Never}
		}
	}
	return &w.lanes[vl]
}

// expire drops the packets of a lane that have waited too long, and returns when the next one will have.
// The head is the oldest, so it is also the first to reach the switch lifetime.
func (w *watchdog) expire(vl wire.VL, now sim.Time) sim.Time {
	p := w.port
	for l := p.sendLane(vl); l.head != nil; {
		atHead, inSwitch := l.headSince.Add(lifeOf(p.hoqLife)), l.head.readyAt.Add(lifeOf(p.node.switchLife))
		switch {
		case atHead <= now:
			w.endHOQLife(l, vl, now)
		case inSwitch <= now:
			w.lane(vl).dropsInARow = 0
			w.dropHead(l, vl, now, wire.PerfSwitchLifeDiscards)
		default:
			return min(atHead, inSwitch)
		}
	}
	return sim.Never
}

// endHOQLife drops a lane's head. After too many such drops in a row the lane stalls, and drops all that it has.
func (w *watchdog) endHOQLife(l *sendLane, vl wire.VL, now sim.Time) {
	p, watch := w.port, w.lane(vl)
	if l.freeAt != watch.afterDrop {
		watch.dropsInARow = 0
	}
	watch.afterDrop = max(l.freeAt, now)
	watch.dropsInARow++
	stalls := watch.dropsInARow == p.stallCount && p.stallCount != 0
	if stalls {
		watch.dropsInARow, watch.stalledUntil = 0, now.Add(stalledLives*lifeOf(p.hoqLife))
		p.setFlag(hasStalled, true)
	}
	for w.dropHead(l, vl, now, wire.PerfHOQLifeDiscards); stalls && l.head != nil; {
		w.dropHead(l, vl, now, wire.PerfHOQLifeDiscards)
	}
}

func (w *watchdog) dropHead(l *sendLane, vl wire.VL, now sim.Time, counter wire.PerfCounter) {
	p := w.port
	packet := p.dequeue(l, vl, now)
	l.freeAt = max(l.freeAt, now)
	if model := p.node.hooks.Packets; packet.flags&unsent != 0 && model != nil {
		model.Leave(p, packet, now)
	}
	p.discard(packet, HOQ, counter)
	p.reconsider()
}

// isStalled reports whether a lane discards its packets, after too many drops in a row.
func (w *watchdog) isStalled(vl wire.VL) bool {
	return vl != wire.VL15 && w.port.node.sim.Now() < w.lane(vl).stalledUntil
}

// isStarved reports whether a lane has a packet that lacks credit.
func (p *Port) isStarved(vl wire.VL) bool {
	return p.waiting.has(vl) && !p.hasCredit(p.sendLane(vl), vl)
}

// suspect asks for a deadlock check if a lane has long lacked credit, or else returns when it will have.
func (w *watchdog) suspect(vl wire.VL, now sim.Time) sim.Time {
	p := w.port
	if !p.node.isSwitch || !p.isStarved(vl) {
		return sim.Never
	}
	since := p.sendLane(vl).headSince
	if deadline := since.Add(suspiciousWait); deadline > now {
		return deadline
	}
	if watch := w.lane(vl); watch.suspected != since {
		watch.suspected = since
		p.node.sim.RequestStop(sim.StopNotice, func() { p.node.fabric.findDeadlock(channel{p, vl}) })
	}
	return sim.Never
}
