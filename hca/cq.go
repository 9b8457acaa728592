package hca

import (
	"cmp"

	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// MaxCQEntries is the size of the largest CQ.
const MaxCQEntries = 1<<22 - 1

// CQ is a completion queue.
type CQ struct {
	context *Context
	device  *device.CQ
	ring    mlx4.CQRing
	polled  mlx4.Index

	spinner func()
	look    func()   // It is handleLook, bound once because binding a method allocates.
	looking bool     // A call of look is scheduled.
	latest  sim.Time // When the newest entry lands.

	onEvent  func()
	sequence uint8
	use      use
}

// CreateCQ returns a CQ with room for at least so many completions.
func (c *Context) CreateCQ(entries int) (*CQ, error) {
	if err := cmp.Or(c.use.check("context"), checkCQSize(entries)); err != nil {
		return nil, err
	}
	cq := &CQ{context: c, ring: mlx4.NewCQRing(entries), sequence: 1}
	cq.look = cq.handleLook
	cq.create(cq.ring.Ring(), cq.expect)
	return cq, nil
}

func checkCQSize(entries int) error {
	if entries < 1 || entries > MaxCQEntries {
		return refusal(ErrInvalid, "a CQ has 1 to %d entries, not %d", MaxCQEntries, entries)
	}
	return nil
}

// create gives the device the CQ's ring. Coming is told when each entry will land.
func (c *CQ) create(ring mlx4.Ring, coming func(lands sim.Time)) {
	h := c.context.hca
	c.device = h.device.CreateCQ(ring, c.context.register.uar, coming)
	h.verbs.cqs = append(append(h.verbs.cqs, make([]*CQ, int(c.device.Number())-len(h.verbs.cqs))...), c)
	c.context.use.users++
}

// Destroy gives up a CQ that no QP uses.
func (c *CQ) Destroy() error {
	if err := c.use.end("CQ"); err != nil {
		return err
	}
	c.destroy()
	return nil
}

func (c *CQ) destroy() {
	h := c.context.hca
	h.device.DestroyCQ(c.device)
	h.verbs.cqs[c.device.Number()], c.spinner, c.use.ended = nil, nil, true
	c.context.use.users--
}

// Capacity returns how many completions may wait. One more overruns the CQ.
func (c *CQ) Capacity() int { return c.ring.Capacity() }

// Poll takes the oldest completions, as many as have arrived and fit, and returns how many.
func (c *CQ) Poll(into []Completion) int {
	h, thread := c.context.hca, &c.context.thread
	n := 0
	for ; n < len(into) && c.hasLanded(); n++ {
		var entry mlx4.CQE
		c.ring.Entry(c.polled, &entry)
		c.polled++
		h.verbs.qp(entry.QP).complete(&entry, &into[n])
		thread.spend(h.adapter.PollTime)
	}
	c.ring.Consume(c.polled)
	return n
}

// hasLanded reports whether the context, by its own clock, finds an entry in the ring.
func (c *CQ) hasLanded() bool {
	c.device.Land(c.context.thread.now())
	return c.ring.Holds(c.polled)
}

// nextEntry returns when the context can poll its next entry, or [sim.Never] if none is on its way.
func (c *CQ) nextEntry() sim.Time {
	if c.hasLanded() {
		return c.context.thread.clock.Now()
	}
	return c.device.NextLanding()
}

// settle waits for the entries that are on their way, as the reply to a command would.
func (c *CQ) settle() {
	thread := &c.context.thread
	thread.free = max(thread.free, c.latest)
	c.device.Land(thread.now())
}

// remove takes out a QP's entries, which have all landed.
func (c *CQ) remove(q *QP) {
	c.polled = c.ring.Remove(q.Number(), c.polled, func(entry *mlx4.CQE) {
		if q.srq != nil && !entry.SendSide {
			q.srq.retire(entry)
		}
	})
}

// Spin stands for a program that polls in a loop: ready is called as soon as a completion has arrived and the context
// is free, and again for as long as it polls and leaves some. Nil ends the polling.
func (c *CQ) Spin(ready func()) {
	c.spinner = ready
	if lands := c.nextEntry(); lands != sim.Never {
		c.lookAt(lands)
	}
}

// expect notes an entry that is on its way. It schedules a look even if nobody spins, so that a run does not end before
// the entry has landed.
func (c *CQ) expect(lands sim.Time) {
	c.latest = lands
	c.lookAt(lands)
}

func (c *CQ) lookAt(when sim.Time) {
	if !c.looking {
		c.looking = true
		c.context.hca.host.schedule(max(when, c.context.thread.now()), dueWork{c.look, c})
	}
}

// handleLook calls the spinner if there is an entry for it, and schedules the next look. A spinner that has left an entry
// unpolled, without polling any, is not called again until another one comes.
func (c *CQ) handleLook() {
	now, before := c.context.thread.clock.Now(), c.polled
	busy := c.context.thread.free > now
	if c.spinner != nil && !busy && c.hasLanded() {
		c.spinner()
	}
	c.looking = false
	switch next := c.nextEntry(); {
	case next == sim.Never:
	case c.spinner != nil && (busy || c.polled != before || next > now):
		c.lookAt(next)
	case c.latest > now:
		c.lookAt(c.latest)
	}
}

// Arm has notify called once, by an interrupt, when the CQ has a completion; or with solicitedOnly, when it has an
// error or the receive of a solicited message. As on mlx4, one that waits unpolled already counts.
func (c *CQ) Arm(solicitedOnly bool, notify func()) error {
	if err := c.use.check("CQ"); err != nil {
		return err
	}
	arm := mlx4.Arm{CQ: c.device.Number(), Command: mlx4.ArmAny, Sequence: c.sequence, Polled: c.polled}
	if solicitedOnly {
		arm.Command = mlx4.ArmSolicited
	}
	c.onEvent = notify
	doorbell, thread := c.ring.Arm(arm), &c.context.thread
	thread.core.Store(c.context.register.uar.Doorbell(mlx4.CQDoorbell), doorbell[:], thread.now())
	return nil
}

func (c *CQ) notified() {
	c.sequence++
	if c.onEvent != nil {
		c.onEvent()
	}
}
