package scenarios

import (
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/director"
	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
)

// mostIllustrated bounds the failures of one run that are shown with their events.
const mostIllustrated = 8

// recentEvents is how many events are kept of a run that cannot be replayed.
const recentEvents = 50_000

// everything selects all events, even those that a matcher sees only if it names them.
var everything = fabric.Matcher{}.Within(fabric.EventField, fabric.Span{Max: fabric.EventField.Max()})

// illustrate finds the events around each failure by doing the run again, so that a run that passes pays nothing for them.
// Real programs may leave traces on the machine and are not run again: the runner has kept the latest events of their run.
func (r *runner) illustrate(result *Result, failures []failure) error {
	failures = failures[:min(len(failures), mostIllustrated)]
	if len(failures) == 0 {
		return nil
	}
	var viewers []*excerpt.Viewer
	look := func(run *director.Run) func(*fabric.Event) {
		for _, f := range failures {
			viewers = append(viewers, excerpt.NewViewer(run.Run, run.Setup.Matchers, f.focus))
		}
		viewers = append(viewers, excerpt.NewViewer(run.Run, run.Setup.Matchers, excerpt.Anywhere))
		return func(e *fabric.Event) {
			for _, v := range viewers {
				v.See(e)
			}
		}
	}
	if r.recent != nil {
		r.recent.Each(look(r.recentRun))
	} else if err := r.unjudged(func(run *director.Run) {
		run.Bed.Fabric().Observe(everything, look(run))
		run.Done = func() bool {
			return !slices.ContainsFunc(viewers[:len(failures)], func(v *excerpt.Viewer) bool { return !v.Full() })
		}
	}); err != nil {
		return err
	}
	for i, f := range failures {
		lines := viewers[i].Lines()
		if len(lines) == 0 {
			lines = viewers[len(failures)].Lines()
		}
		result.Expectations[f.verdict].Around = lines
	}
	return nil
}
