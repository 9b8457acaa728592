package scenarios

import (
	"slices"

	"github.com/ibfab/ibfab/fabric"
)

// mostIllustrated bounds the failures of one run that are shown with their events.
const mostIllustrated = 8

// recentEvents is how many events are kept of a run that cannot be replayed.
const recentEvents = 50_000

// everything selects all events, even those that a matcher sees only if it names them.
var everything = fabric.Matcher{}.Within(fabric.EventField, fabric.Span{Max: fabric.EventField.Max()})

// illustrate finds the events around each failure by doing the run again, so that a run that passes pays nothing for them.
// Real programs may leave traces on the machine and are not run again: their session has kept its latest events.
func (a *attempt) illustrate(result *Result, failures []failure) error {
	failures = failures[:min(len(failures), mostIllustrated)]
	if len(failures) == 0 {
		return nil
	}
	var viewers []*viewer
	look := func(s *session) func(*fabric.Event) {
		for _, f := range failures {
			viewers = append(viewers, newViewer(s, f.focus))
		}
		viewers = append(viewers, newViewer(s, anywhere))
		return func(e *fabric.Event) {
			for _, v := range viewers {
				v.see(e)
			}
		}
	}
	if first := a.unrepeatable; first != nil {
		first.recent.each(look(first))
	} else if err := a.replay(func(s *session) {
		s.run.Bed.Fabric().Observe(everything, look(s))
		s.done = func() bool {
			return !slices.ContainsFunc(viewers[:len(failures)], func(v *viewer) bool { return !v.full() })
		}
	}); err != nil {
		return err
	}
	for i, f := range failures {
		lines := viewers[i].lines()
		if len(lines) == 0 {
			lines = viewers[len(failures)].lines()
		}
		result.Expectations[f.verdict].Around = lines
	}
	return nil
}

func (a *attempt) replay(prepare func(*session)) error {
	p, err := a.point.read()
	if err != nil {
		return err
	}
	return a.stage(p, func(s *session) error {
		prepare(s)
		return a.perform(s, nil)
	})
}
