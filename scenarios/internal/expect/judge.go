package expect

import (
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// SeenNothing is what is seen of a metric that had nothing to measure.
const SeenNothing = "no samples"

// Watch has the expectations observe a run, from power-on.
func (l *List) Watch(r *steps.Run) {
	for _, e := range l.All {
		if e.measure != nil {
			e.read = e.measure.Watch(r)
		}
	}
}

// Read returns what has been measured, at the end of the run.
func (e *Expectation) Read() steps.Reading {
	if e.read == nil {
		return steps.Reading{Missing: true}
	}
	return e.read()
}

// Holds reports whether a reading is what was expected.
func (e *Expectation) Holds(r steps.Reading) bool { return e.is.holds(r) }

// Focus returns where to look for the cause, if the expectation does not hold.
func (e *Expectation) Focus() excerpt.Focus {
	if m, ok := e.measure.(interface{ focus() excerpt.Focus }); ok {
		return m.focus()
	}
	return excerpt.Anywhere
}

// Seen puts a reading into words. It is rounded only if that cannot change the verdict in a reader's eyes.
func (e *Expectation) Seen(r steps.Reading) string {
	text := r.Text
	switch u := e.Metric.Unit; {
	case r.Missing:
		text = SeenNothing
	case text == "":
		text = u.Round(r.Number)
		if rounded, err := u.Parse(text); err != nil || e.is.within.Contains(rounded) != e.is.holds(r) {
			text = u.Format(r.Number)
		}
	}
	if r.Note != "" && !e.is.holds(r) {
		text += ": " + r.Note
	}
	return text
}

// NamesStatus reports whether an expectation says how a step is to end.
func (l *List) NamesStatus(step *steps.Entry) bool {
	return slices.ContainsFunc(l.All, func(e *Expectation) bool {
		m, ok := e.measure.(*metricMeasure)
		return ok && e.Applies && m.step == step && m.stepMetric == steps.StatusMetric
	})
}

// CoversLosses reports whether an expectation is about a step, or about dropped packets. Its author then has losses in mind.
func (l *List) CoversLosses(step *steps.Entry) bool {
	covers := func(m *match.Matcher) bool { return m.NamesStep(step) || m.NamesDrops() }
	return slices.ContainsFunc(l.All, func(e *Expectation) bool {
		switch m := e.measure.(type) {
		case *metricMeasure:
			return m.step == step || m.nodeMetric != nil && m.nodeMetric.Losses
		case *countMeasure:
			return covers(m.matcher)
		case *sequenceMeasure:
			return slices.ContainsFunc(m.matchers, covers)
		}
		return false
	})
}
