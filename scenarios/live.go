package scenarios

import (
	"context"
	"errors"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// Session is a point whose engine the caller runs, for as long as it likes. Its expectations are not judged.
type Session struct {
	session *session
}

// Start builds the point's testbed, starts the bring-up and schedules the faults and steps. Of the options it heeds
// Threads, AllowExec, Attach, and Warn, which is called as each problem is met. The caller must close the session.
func (p *Point) Start(ctx context.Context, options RunOptions) (*Session, error) {
	if err := p.needs.admit(options); err != nil {
		return nil, err
	}
	plan, err := p.read()
	if err != nil {
		return nil, err
	}
	s, err := newSession(ctx, plan, options.Threads)
	if err != nil {
		return nil, err
	}
	s.endless, plan.Tell = true, options.Warn
	if options.Attach != nil {
		options.Attach(s.run.Bed)
	}
	if err := s.powerOn(); err != nil {
		return nil, errors.Join(err, s.run.Close())
	}
	return &Session{s}, nil
}

// Testbed returns the fabric and its nodes.
func (s *Session) Testbed() *testbed.Testbed { return s.session.run.Bed }

// Up reports whether time 0 has come.
func (s *Session) Up() bool { return s.session.up }

// Err returns the error that has halted the engine, such as that of a subnet manager which could not start.
func (s *Session) Err() error { return s.session.run.Err() }

// OnNodeDown has down called whenever a fault takes a node down.
func (s *Session) OnNodeDown(down func(topo.NodeIndex)) {
	s.session.run.OnPower(func(node topo.NodeIndex, on bool) {
		if !on {
			down(node)
		}
	})
}

// ArmFault adds a fault that is written as in a scenario. Its times count from now. Like undo, it is for the
// goroutine that runs the engine: between its runs, or at a stop.
func (s *Session) ArmFault(text string) (undo func(), err error) {
	plan, run := s.session.plan, s.session.run
	v, err := spec.ParseValue("the fault", text)
	if err != nil {
		return nil, err
	}
	matchers := len(plan.matchers)
	f, err := plan.readFault(v)
	if err != nil {
		return nil, err
	}
	forget := func() { plan.faults = slices.DeleteFunc(plan.faults, func(other *fault) bool { return other == f }) }
	if err = plan.checkMatchers(matchers); err == nil {
		err = f.action.install(run, f.id)
	}
	if err != nil {
		forget()
		return nil, err
	}
	if f.at == nil {
		f.begin()
	}
	f.schedule(run, run.Now(), func() {})
	return func() {
		f.undo()
		forget()
	}, nil
}

// Close ends the session's real programs, if it has any.
func (s *Session) Close() error { return s.session.run.Close() }
