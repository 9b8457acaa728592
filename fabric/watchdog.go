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

// watchdog looks after a port's packets that wait too long. It is set once, when the port first has to wait,
// and finds out what is overdue only when it fires, so that a congested port does not pay for it with each packet.
type watchdog struct {
	port  *Port
	timer *sim.Timer
	due   sim.Time
	lanes [wire.VL15]laneWatch
}

// laneWatch names a wait by when it began.
type laneWatch struct {
	suspected    sim.Time // The wait for which a deadlock check was asked.
	reported     sim.Time // The wait that was part of a deadlock.
	droppedAt    sim.Time
	dropsInARow  uint8
	stalledUntil sim.Time
}

func (p *Port) life() (life sim.Duration, limited bool) {
	return sim.Duration(p.hoqLife.Picoseconds()), p.hoqLife < wire.Unlimited
}

// period is the least time in which a wait can become overdue.
func (p *Port) period() sim.Duration {
	if life, limited := p.life(); limited {
		return min(life, suspiciousWait)
	}
	return suspiciousWait
}

func (p *Port) setWatchdog() {
	if p.watchdog == nil {
		w := &watchdog{port: p, due: sim.Never}
		w.timer = p.node.sim.NewTimer(w.fire)
		for vl := range w.lanes {
			w.lanes[vl] = laneWatch{suspected: sim.Never, reported: sim.Never}
		}
		p.watchdog = w
	}
	now := p.node.sim.Now()
	since := now
	for vl := range p.waiting.all {
		since = min(since, p.lane(vl).waitingSince())
	}
	// A wait that is older than the period has been seen to by an earlier firing, or is about to be.
	due := since.Add(p.period())
	if due <= now {
		due = now.Add(p.period())
	}
	p.watchdog.start(due)
}

func (w *watchdog) start(due sim.Time) {
	if due < w.due {
		w.due = due
		w.timer.StartAt(due)
	}
	// A deadline that is further off does not cover a wait which begins now.
	w.port.setFlag(watchdogSet, w.due <= w.port.node.sim.Now().Add(w.port.period()))
}

func (w *watchdog) fire() {
	p, next := w.port, sim.Never
	now := p.node.sim.Now()
	w.due = sim.Never
	for vl := range (p.waiting &^ (1 << wire.VL15)).all {
		next = min(next, w.expire(vl, now), w.suspect(vl, now))
	}
	w.start(next)
}

// expire drops a lane's head if its life is over, and returns when that of the head then left is.
func (w *watchdog) expire(vl wire.VL, now sim.Time) sim.Time {
	p, l, watch := w.port, w.port.lane(vl), &w.lanes[vl]
	life, limited := p.life()
	if !limited {
		return sim.Never
	}
	if deadline := l.waitingSince().Add(life); deadline > now {
		return deadline
	}
	if l.movedAt != watch.droppedAt {
		watch.dropsInARow = 0
	}
	watch.droppedAt = now
	watch.dropsInARow++
	stalls := watch.dropsInARow == p.stallCount && p.stallCount != 0
	if stalls {
		watch.dropsInARow, watch.stalledUntil = 0, now.Add(stalledLives*life)
		p.setFlag(discardsALane, true)
	}
	for w.dropHead(vl, now); stalls && l.head != nil; {
		w.dropHead(vl, now)
	}
	p.reconsider()
	if l.head == nil {
		return sim.Never
	}
	return l.waitingSince().Add(life)
}

func (w *watchdog) dropHead(vl wire.VL, now sim.Time) {
	p := w.port
	packet := p.dequeue(p.lane(vl), vl, now)
	if leave := p.node.hooks.Leave; packet.flags&unsent != 0 && leave != nil {
		leave(p, packet, now)
	}
	p.Count(wire.PerfHOQLifeDiscards)
	p.Drop(packet, HOQ)
}

// discards reports whether a lane is stalled.
func (w *watchdog) discards(vl wire.VL) bool { return w.port.node.sim.Now() < w.lanes[vl].stalledUntil }

// suspect asks for a deadlock check if a lane has long lacked credit, or else returns when it will have.
func (w *watchdog) suspect(vl wire.VL, now sim.Time) sim.Time {
	p, watch := w.port, &w.lanes[vl]
	if !p.node.isSwitch || !p.starved(vl) {
		return sim.Never
	}
	since := p.lane(vl).waitingSince()
	if deadline := since.Add(suspiciousWait); deadline > now {
		return deadline
	}
	if watch.suspected != since {
		watch.suspected = since
		p.node.sim.RequestStop(sim.StopNotice, func() { p.node.fabric.findDeadlock(channel{p, vl}) })
	}
	return sim.Never
}
