package scenarios

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/sim"
)

// recorder writes the trace and the capture of a run.
type recorder struct {
	options RunOptions
	match   *matcher
	capture *capture.Capture
	err     error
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
		trace := watchedWriter{r, "trace", r.options.Trace}
		_, _ = fmt.Fprintf(trace, "# %q, seed %d\n", result.Title(), result.Seed) // The recorder keeps the error.
		f.Observe(filter, func(e *fabric.Event) { _, _ = io.WriteString(trace, s.describe(e)+"\n") })
	}
	if r.options.Capture != nil {
		options := capture.Options{EveryHop: r.options.CaptureEveryHop, Match: filter}
		r.capture = capture.New(watchedWriter{r, "capture", r.options.Capture}, f, options)
	}
}

// failure returns the first error in writing, so that a run ends when its disk is full or its reader has gone.
func (r *recorder) failure() error { return r.err }

func (r *recorder) close() error {
	var err error
	if r.capture != nil {
		err = r.capture.Close()
	}
	return cmp.Or(r.err, err)
}

// watchedWriter tells a recorder of a write that fails.
type watchedWriter struct {
	recorder *recorder
	what     string
	to       io.Writer
}

func (w watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil && w.recorder.err == nil {
		w.recorder.err = fmt.Errorf("cannot write the %s: %w", w.what, err)
	}
	return n, err
}

// describe gives an event's line in a trace: the seconds from time 0, what happened where, and its fields.
func (s *session) describe(e *fabric.Event) string {
	sign, since := "", sinceZero(s.run, e.At)
	if since < 0 {
		sign, since = "-", -since
	}
	line := fmt.Sprintf("%s%d.%012d %s", sign, since/sim.Second, since%sim.Second, s.run.Bed.Fabric().Describe(e))
	if owner := s.run.Owner(e); owner != nil {
		line += " step=" + quoteUnlessPlain(owner.ID)
	}
	if node := s.plan.Topology.Node(e.Node); node.Description() != node.ID() {
		line += "  # " + node.Description()
	}
	return strings.Map(func(r rune) rune { // A topology's names could steer the terminal.
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, line)
}

func quoteUnlessPlain(word string) string {
	if strings.ContainsAny(word, ` "`) {
		return strconv.Quote(word)
	}
	return word
}
