package scenarios

import (
	"fmt"
	"io"
	"strconv"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/sim"
)

// recorder writes the trace and the capture of a run.
type recorder struct {
	options  RunOptions
	match    *matcher
	capture  *capture.Capture
	traceErr error
}

func newRecorder(p *plan, options RunOptions) (r *recorder, err error) {
	r = &recorder{options: options}
	if options.Match != "" {
		r.match, err = p.parseMatcher("--match", options.Match)
	}
	return r, err
}

func (r *recorder) attach(s *session, result *Result) {
	var filter fabric.Matcher
	if r.match != nil {
		filter = r.match.bind(s.run)
	}
	f := s.run.Bed.Fabric()
	if r.options.Trace != nil {
		r.trace("# " + strconv.Quote(result.Title()) + ", seed " + strconv.FormatUint(uint64(result.Seed), 10))
		f.Observe(filter, func(e *fabric.Event) { r.trace(s.describe(e)) })
	}
	if r.options.Capture != nil {
		r.capture = capture.New(r.options.Capture, f, capture.Options{EveryHop: r.options.CaptureEveryHop, Match: filter})
	}
}

func (r *recorder) trace(line string) {
	if r.traceErr == nil {
		_, r.traceErr = io.WriteString(r.options.Trace, line+"\n")
	}
}

// failure ends a run whose trace nobody reads any more.
func (r *recorder) failure() error {
	if err := r.traceErr; err != nil {
		r.options.Trace, r.traceErr = io.Discard, nil
		return fmt.Errorf("cannot write the trace: %w", err)
	}
	return nil
}

func (r *recorder) close() error {
	if r.capture != nil {
		if err := r.capture.Close(); err != nil {
			return fmt.Errorf("cannot write the capture: %w", err)
		}
	}
	return r.failure()
}

// describe gives an event's line in a trace: the seconds from time 0, what happened where, and its fields.
func (s *session) describe(e *fabric.Event) string {
	sign, since := "", sinceZero(s.run, e.At)
	if since < 0 {
		sign, since = "-", -since
	}
	line := fmt.Sprintf("%s%d.%012d %s", sign, since/sim.Second, since%sim.Second, s.run.Bed.Fabric().Describe(e))
	if owner := s.run.Owner(e); owner != nil {
		line += " step=" + owner.ID
	}
	return line
}
