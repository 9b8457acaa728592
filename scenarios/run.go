package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// RunOptions say how to do a run. None of them changes its result.
type RunOptions struct {
	// Threads is the number of threads within the run. With 0 it has one, and time rises over all nodes together,
	// as callbacks need that look across nodes.
	Threads int
	// AllowExec lets the scenario run real programs on this machine.
	AllowExec bool
	// Twice repeats the run, and makes it a [BugError] if the results differ.
	Twice bool
	// Brief leaves out [Verdict.Around], for which a run that has failed is replayed.
	Brief bool
	// KeepSamples fills [StepResult.Latencies].
	KeepSamples bool

	// Trace is given a line for each event, and Capture the packets as pcapng: each once, or with CaptureEveryHop
	// on each link. Match, a matcher in YAML, limits both.
	Trace, Capture  io.Writer
	CaptureEveryHop bool
	Match           string

	// Attach is given the testbed before the subnet is brought up, to observe it.
	Attach func(*testbed.Testbed)
	// Progress is called every few milliseconds.
	Progress func(Progress)
	// Warn is given the problems that a subnet manager has met, at the end of the run.
	Warn func(error)
}

// Progress is how far a run has come.
type Progress struct {
	Simulated sim.Duration
	Events    uint64
}

// Run does the point's run. The result is never nil. If the run does not come to its end, the result is marked so and
// there is an error too: the context's, a [*BugError], or one that the user can mend.
//
// Expectations that concern other points are left skipped, for [NewReport] to settle.
func (p *Point) Run(ctx context.Context, options RunOptions) (*Result, error) {
	started := time.Now()
	a := &attempt{ctx: ctx, point: p, options: options}
	result := &Result{
		Scenario: p.scenario.name, Seed: p.seed, Vars: p.Vars(), Expectations: []Verdict{}, Replay: p.replayCommand(),
	}
	err := a.guard(func() error { return a.complete(result) })
	switch {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		result.Partial = true
	default:
		result.Error = err.Error()
	}
	result.Host.Wall = time.Since(started).Seconds()
	result.settle()
	return result, err
}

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
	if err := a.point.Allowed(a.options); err != nil {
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
		if engine := s.run.Engine(); a.options.Progress != nil {
			a.options.Progress(Progress{Simulated: sim.Duration(engine.Now()), Events: engine.Events()})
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
		defer func() { err = errors.Join(err, recorder.close()) }()
		recorder.attach(s, result)
		s.watch(options)
		defer func() {
			if failed := len(failures) > 0 || err != nil && a.ctx.Err() == nil; failed && !options.Brief {
				result.Host.Programs = s.run.KeepPrograms()
			}
		}()
		err = a.perform(s, recorder.failure)
		if err != nil && !errors.Is(err, a.ctx.Err()) {
			return err
		}
		if a.unrepeatable == nil && p.ExecAt != nil {
			a.unrepeatable = s
		}
		a.zero = new(s.run.Zero)
		failures = s.conclude(result, options, err != nil)
		return err
	})
	return failures, err
}
