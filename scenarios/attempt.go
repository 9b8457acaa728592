package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/ibfab/ibfab/sim"
)

// attempt is a call of [Point.Run], which may take several sessions: a rehearsal that finds time 0, the run itself,
// its repetition, and a replay that shows a failure.
type attempt struct {
	ctx     context.Context
	point   *Point
	options RunOptions
	// zero is time 0, if a session has found it.
	zero    *sim.Time
	current *session
	// unrepeatable is the run's own session, if it has real programs.
	unrepeatable *session
}

// guard turns a panic into an error.
func (a *attempt) guard(do func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		text := fmt.Sprint(cause)
		if _, known := cause.(*sim.InvariantError); !known {
			text += "\n" + string(debug.Stack())
		}
		err = a.bug(text)
	}()
	return do()
}

func (a *attempt) bug(cause string) error {
	bug := &BugError{scenario: a.point.scenario.path, seed: a.point.seed, cause: cause}
	if a.current != nil {
		bug.at = a.current.run.Now()
	}
	return bug
}

func (a *attempt) complete(result *Result) error {
	if err := a.point.needs.admit(a.options); err != nil {
		return err
	}
	var again Result
	if a.options.Twice {
		again = *result
	}
	failures, err := a.measure(result, a.options)
	if err != nil {
		return err
	}
	if a.options.Twice {
		if err := a.repeat(result, &again); err != nil {
			return err
		}
	}
	if a.options.Brief {
		return nil
	}
	return a.illustrate(result, failures)
}

// repeat does the run again without the caller's observers, which must not matter either.
func (a *attempt) repeat(first, second *Result) error {
	if _, err := a.measure(second, RunOptions{KeepSamples: a.options.KeepSamples, Brief: true}); err != nil {
		return err
	}
	second.Host = first.Host
	if !reflect.DeepEqual(first, second) {
		return a.bug(fmt.Sprintf("the run does not repeat: its digest was %s, and then %s", first.Digest, second.Digest))
	}
	return nil
}

// stage makes a session of a plan, for play to perform.
func (a *attempt) stage(p *plan, play func(*session) error) (err error) {
	s, err := newSession(a.ctx, p, a.options.Threads)
	if err != nil {
		return err
	}
	a.current = s
	defer func() { err = errors.Join(err, s.run.Close()) }()
	if a.zero != nil {
		s.run.Zero = *a.zero
	}
	return play(s)
}

// perform takes a session from power-on to its end. Check may be nil.
func (a *attempt) perform(s *session, check func() error) error {
	if err := s.powerOn(); err != nil {
		return err
	}
	return s.perform(func() error {
		if a.options.Progress != nil {
			a.options.Progress(sim.Duration(s.run.Now()))
		}
		if check == nil {
			return nil
		}
		return check()
	})
}

// rehearse finds time 0, for those who must know it before it comes.
func (a *attempt) rehearse() error {
	p, err := a.point.read()
	if err != nil {
		return err
	}
	return a.stage(p, func(s *session) error {
		s.timeZeroOnly = true
		s.done = func() bool { return s.up }
		a.zero = &s.run.Zero
		return a.perform(s, nil)
	})
}

// measure does the run, and fills the result in as far as it has come.
func (a *attempt) measure(result *Result, options RunOptions) (failures []failure, err error) {
	p, err := a.point.read()
	if err != nil {
		return nil, err
	}
	recorder, err := newRecorder(p, options)
	if err != nil {
		return nil, err
	}
	if a.zero == nil && p.BringUp.Manages && (options.Trace != nil || slices.ContainsFunc(p.matchers, (*matcher).looksBack)) {
		if err := a.rehearse(); err != nil {
			return nil, err
		}
	}
	err = a.stage(p, func(s *session) (err error) {
		defer func() { err = cmp.Or(recorder.close(), err) }()
		recorder.attach(s, result)
		s.watch(options)
		err = a.perform(s, recorder.failure)
		interrupted := err != nil && errors.Is(err, a.ctx.Err())
		if err == nil || interrupted {
			a.zero = new(s.run.Zero)
			failures = s.conclude(result, options, interrupted)
		}
		if options.Brief || interrupted || p.ExecAt == nil || err == nil && len(failures) == 0 {
			return err
		}
		a.unrepeatable, result.Host.Programs = s, s.run.KeepPrograms()
		if err != nil && result.Host.Programs != "" {
			return fmt.Errorf("%w\nthe programs' output is in %s", err, result.Host.Programs)
		}
		return err
	})
	return failures, err
}
