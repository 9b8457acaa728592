package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// mishaps tallies drops and deadlocks, so that a result can name the likely cause of a step's bad end.
type mishaps struct {
	drops    map[string]uint64 // By reason.
	ofStep   map[*steps.Task]*stepDrops
	deadlock string
}

type stepDrops struct {
	count uint64
	first string
}

func watchMishaps(r *steps.Run) *mishaps {
	m := &mishaps{ofStep: map[*steps.Task]*stepDrops{}}
	place := func(e *fabric.Event) string {
		return fmt.Sprintf("port %d of %v", e.Port, r.Setup.Topology.Node(e.Node))
	}
	r.Bed.Fabric().Observe(fabric.On(fabric.Deadlock), func(e *fabric.Event) {
		if m.deadlock == "" {
			m.deadlock = fmt.Sprintf("a cycle of %d ports waited for credit, among them %s", len(e.Cycle), place(e))
		}
	})
	r.Bed.Fabric().Observe(fabric.On(fabric.Drop), func(e *fabric.Event) {
		if m.drops == nil {
			m.drops = map[string]uint64{}
		}
		m.drops[e.Reason.String()]++
		if owner := r.Owner(e); owner != nil {
			if m.ofStep[owner] == nil {
				m.ofStep[owner] = &stepDrops{first: fmt.Sprintf("the first for %v at %s", e.Reason, place(e))}
			}
			m.ofStep[owner].count++
		}
	})
	return m
}

// explain returns what is known of why a step did not end well.
func (m *mishaps) explain(task *steps.Task) string {
	status, reason := task.Outcome()
	if status == steps.OK {
		return ""
	}
	summary, detail, detailed := strings.Cut(reason, "\n")
	causes := []string{summary, m.deadlock}
	if drops := m.ofStep[task]; drops != nil {
		causes = append(causes, fmt.Sprintf("drops took %d of its packets, %s", drops.count, drops.first))
	}
	summary = strings.Join(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }), "; ")
	if detailed {
		return summary + "\n" + detail
	}
	return summary
}
