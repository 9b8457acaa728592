package expect

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim/unit"
)

var eventCount = &steps.Metric{Name: "count", Unit: unit.Count}

// countMeasure is the form "count".
type countMeasure struct {
	set     *match.Set
	matcher *match.Matcher
	// most is the count above which each event is one too many.
	most  int64
	count int64
	// telling is the first event too many, or else the last that matched.
	telling excerpt.Landmark
}

func (m *countMeasure) Keys(*steps.Setup) spec.Keys {
	return spec.Keys{spec.NewKey("count", &m.matcher, m.set.Type(), "The events to count.").Required()}
}

func (m *countMeasure) Check(*steps.Setup, *spec.Value) (*steps.Metric, error) {
	return eventCount, nil
}

func (m *countMeasure) Watch(r *steps.Run) func() steps.Reading {
	r.Bed.Fabric().Observe(m.matcher.Bind(r), func(e *fabric.Event) {
		if m.count <= m.most {
			m.telling = excerpt.LandmarkOf(e)
		}
		m.count++
	})
	return func() steps.Reading { return steps.Reading{Number: m.count} }
}

func (m *countMeasure) focus() excerpt.Focus {
	if m.count == 0 {
		return excerpt.OnMiss(m.matcher)
	}
	return excerpt.OnEvent(m.matcher, m.telling)
}

// sequenceMeasure is the form "sequence". It counts the matchers that have found their event.
type sequenceMeasure struct {
	set      *match.Set
	matchers []*match.Matcher
	found    int
	last     excerpt.Landmark
}

func (m *sequenceMeasure) Keys(*steps.Setup) spec.Keys {
	return spec.Keys{spec.NewKey("sequence", &m.matchers, spec.List(m.set.Type()), "A matcher for each event.").Required()}
}

func (m *sequenceMeasure) Check(_ *steps.Setup, at *spec.Value) (*steps.Metric, error) {
	if len(m.matchers) == 0 {
		return nil, at.Get("sequence").Errorf("the list is empty").Remedy("give at least one matcher")
	}
	return eventCount, nil
}

func (m *sequenceMeasure) Watch(r *steps.Run) func() steps.Reading {
	bound := make([]fabric.Matcher, len(m.matchers))
	var kinds []fabric.EventKind
	for i, matcher := range m.matchers {
		bound[i] = matcher.Bind(r)
		for _, kind := range fabric.EventField.Words() {
			if matcher.Admits(fabric.EventKind(kind)) {
				kinds = append(kinds, fabric.EventKind(kind))
			}
		}
	}
	// One observer serves all, so that an event that fits two matchers is taken once.
	fitsAny := fabric.On(kinds...).And(func(e *fabric.Event) bool {
		for i := range bound {
			if bound[i].Matches(e) {
				return true
			}
		}
		return false
	})
	r.Bed.Fabric().Observe(fitsAny, func(e *fabric.Event) {
		if m.found < len(bound) && bound[m.found].Matches(e) {
			m.found, m.last = m.found+1, excerpt.LandmarkOf(e)
		}
	})
	return func() steps.Reading { return steps.Reading{Number: int64(m.found), Text: m.describe(r)} }
}

func (m *sequenceMeasure) describe(r *steps.Run) string {
	switch m.found {
	case len(m.matchers):
		return fmt.Sprintf("all %d in order", m.found)
	case 0:
		return fmt.Sprintf("no %v", m.matchers[0].Source)
	}
	return fmt.Sprintf("%d of %d in order, and after the one at %v no %v", m.found, len(m.matchers), r.SinceZero(m.last.At), m.matchers[m.found].Source)
}

func (m *sequenceMeasure) focus() excerpt.Focus {
	if m.found == 0 {
		return excerpt.OnMiss(m.matchers[0])
	}
	return excerpt.OnEvent(m.matchers[m.found-1], m.last)
}
