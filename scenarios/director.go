package scenarios

import (
	"context"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// lookInterval is how often the director looks whether the fabric has come to rest.
const lookInterval = 10 * sim.Microsecond

// session is one performance of a plan. It is the director: it starts faults and steps at their times, and ends the run.
type session struct {
	plan *plan
	run  *steps.Run
	// awaited counts the steps that have not ended and the faults that have not begun.
	awaited int
	up      bool
	// endless leaves it to the caller when to stop. Otherwise atRest is set once nothing is left to do.
	endless, atRest bool
	// timeZeroOnly leaves out all that would follow time 0.
	timeZeroOnly bool
	mishaps      *mishaps
	digest       func() fabric.Digest
	// recent holds the latest events of a run that cannot be replayed.
	recent *eventRing
	// done, if not nil, ends the run early once it is true.
	done func() bool
}

func newSession(ctx context.Context, p *plan, threads int) (*session, error) {
	p.Options.Fabric.Threads = threads
	if p.ExecAt != nil {
		p.Options.Fabric.Threads = 0 // Real programs need time to rise over all nodes together.
	}
	p.Warnings = nil // Those of loading have been told; the run adds its own.
	run, err := steps.NewRun(ctx, p.Setup)
	if err != nil {
		return nil, p.body.Wrap(err)
	}
	return &session{plan: p, run: run}, nil
}

// powerOn installs the faults and starts the bring-up. Observers are attached before it.
func (s *session) powerOn() error {
	for _, f := range s.plan.faults {
		if err := f.action.install(s.run, f.id); err != nil {
			return f.source.Wrap(err)
		}
	}
	// A subnet that is up at once is planned for the whole topology, so the faults of power-on then come after it.
	managed := s.plan.BringUp.Manages
	if managed {
		s.beginEarlyFaults()
	}
	if err := s.run.PowerOn(s.onUp); err != nil {
		return s.plan.subnetSource().Wrap(err)
	}
	if !managed {
		s.beginEarlyFaults()
	}
	return nil
}

func (s *session) beginEarlyFaults() {
	for _, f := range s.plan.faults {
		if f.at == nil {
			f.begin()
		}
	}
}

// onUp is time 0. A fault and a step of the same time come in that order.
func (s *session) onUp() {
	s.up, s.awaited = true, len(s.run.Tasks)+1
	if s.timeZeroOnly {
		s.run.Engine().Halt()
		return
	}
	for _, f := range s.plan.faults {
		if f.at != nil {
			s.awaited++
		}
		f.schedule(s.run, s.run.Zero, s.release)
	}
	for i, when := range s.plan.timings {
		if when.after == nil {
			s.schedule(i)
		}
	}
	s.release()
}

// schedule has a step start at its time from now.
func (s *session) schedule(step int) {
	task, when := s.run.Tasks[step], s.plan.timings[step]
	s.run.At(s.run.Now().Add(when.at), func() {
		task.Begin(func() {
			for _, follower := range when.followers {
				s.schedule(follower)
			}
			if !task.InBackground() {
				s.release()
			}
		})
		if task.InBackground() {
			s.release()
		}
	})
}

func (s *session) release() {
	if s.awaited--; s.awaited == 0 && !s.endless {
		s.run.At(s.run.Now().Add(lookInterval), s.look)
	}
}

func (s *session) look() {
	engine := s.run.Engine()
	if s.atRest = !s.run.Busy(); s.atRest {
		engine.Halt()
		return
	}
	// Nothing changes before that, which in a deadlock may be an hour of looks away.
	if next := s.run.Bed.Fabric().NextChange(); next != sim.Never {
		looks := max(0, next.Sub(engine.Now()))/lookInterval + 1
		engine.At(engine.Now().Add(looks*lookInterval), s.look)
	}
}

// perform runs until the fabric is at rest or the limit is reached. Pause is called many times a second of real
// time, and ends the run if it returns an error.
func (s *session) perform(pause func() error) error {
	engine, limit, eventsPerSlice := s.run.Engine(), sim.Time(s.plan.limit), 20_000
	if engine.Partitions() > 1 {
		eventsPerSlice *= 25 // Each slice starts its threads anew.
	}
	for s.run.Err() == nil && !s.atRest && (s.done == nil || !s.done()) {
		if err := s.run.Context().Err(); err != nil {
			return err
		}
		if err := pause(); err != nil {
			return err
		}
		s.run.Tidy()
		if engine.Advance(limit, eventsPerSlice) && engine.Now() >= limit {
			break
		}
	}
	return s.run.Err()
}

func sinceZero(r *steps.Run, at sim.Time) sim.Duration {
	if r.Zero == sim.Never {
		return sim.Duration(at)
	}
	return at.Sub(r.Zero)
}
