package director

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// Causes tallies drops and deadlocks, so that a result can name the likely cause of a step's bad end.
type Causes struct {
	Drops    map[string]uint64 // By reason.
	ofStep   map[*steps.Task]*stepDrops
	deadlock string
}

type stepDrops struct {
	count uint64
	first string
}

// WatchCauses starts the tally, at power-on.
func (r *Run) WatchCauses() *Causes {
	c := &Causes{ofStep: map[*steps.Task]*stepDrops{}}
	place := func(e *fabric.Event) string {
		return fmt.Sprintf("port %d of %v", e.Port, r.Setup.Topology.Node(e.Node))
	}
	r.Bed.Fabric().Observe(fabric.On(fabric.Deadlock), func(e *fabric.Event) {
		if c.deadlock == "" {
			c.deadlock = fmt.Sprintf("a cycle of %d ports waited for credit, among them %s", len(e.Cycle), place(e))
		}
	})
	r.Bed.Fabric().Observe(fabric.On(fabric.Drop), func(e *fabric.Event) {
		if c.Drops == nil {
			c.Drops = map[string]uint64{}
		}
		c.Drops[e.Reason.String()]++
		if owner := r.Owner(e); owner != nil {
			if c.ofStep[owner] == nil {
				c.ofStep[owner] = &stepDrops{first: fmt.Sprintf("the first for %v at %s", e.Reason, place(e))}
			}
			c.ofStep[owner].count++
		}
	})
	return c
}

// Explain returns what is known of why a step did not end well.
func (c *Causes) Explain(task *steps.Task) string {
	status, reason := task.Outcome()
	if status == steps.OK {
		return ""
	}
	summary, detail, detailed := strings.Cut(reason, "\n")
	causes := []string{summary, c.deadlock}
	if drops := c.ofStep[task]; drops != nil {
		causes = append(causes, fmt.Sprintf("drops took %d of its packets, %s", drops.count, drops.first))
	}
	summary = strings.Join(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }), "; ")
	if detailed {
		return summary + "\n" + detail
	}
	return summary
}
