package scenarios

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// judgeImplied adds the failures of what every scenario expects.
func (j *judge) judgeImplied() {
	subnetLine := j.run.Setup.SubnetSource().Position().Line
	if failure := j.run.OpenSMFailure(); failure != nil {
		j.add(Verdict{Line: subnetLine, Text: failure.Expected, Seen: failure.Seen}, excerpt.Anywhere)
	} else if !j.run.Up() {
		seen := fmt.Sprintf("it was not up at the limit of %v", j.run.Setup.Limit)
		j.add(Verdict{Line: subnetLine, Text: "the subnet to come up", Seen: seen}, excerpt.Anywhere)
	}
	if !j.run.Up() {
		return
	}
	for i, task := range j.run.Tasks {
		if status, _ := task.Outcome(); status != steps.OK && !j.run.Setup.Expectations.NamesStatus(task.Entry) {
			seen, reason := status.String(), j.result.Steps[i].Reason
			if status == steps.Unfinished {
				reason = cmp.Or(reason, fmt.Sprintf("the run reached its limit of %v", j.run.Setup.Limit))
			}
			if reason != "" {
				seen += ": " + reason
			}
			text := fmt.Sprintf("step %s to end with status ok", task.ID)
			j.add(Verdict{Line: j.run.Setup.StepSource(i).Position().Line, Text: text, Seen: seen}, excerpt.OnStep(task.ID))
		}
	}
	for _, f := range j.run.Setup.Faults.All {
		if acts, required := f.Acts(); required && acts == 0 {
			where := excerpt.Anywhere
			if packets := f.Matcher(); packets != nil {
				where = excerpt.OnMiss(packets)
			}
			j.add(Verdict{Line: f.Source.Position().Line, Text: fmt.Sprintf("fault %s to act", f.ID), Seen: "it never acted"}, where)
		}
	}
}
