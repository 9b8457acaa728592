package scenarios

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// judgeImplied adds the failures of what every scenario expects without saying so.
func (j *judge) judgeImplied() {
	setup := j.run.Setup
	if failure := j.run.OpenSMFailure(); failure != nil {
		j.fail(setup.SubnetSource(), failure.Expected, failure.Seen, excerpt.Anywhere)
	} else if !j.run.Up() {
		j.fail(setup.SubnetSource(), "the subnet to come up", j.whyNotUp(), excerpt.Anywhere)
	}
	if !j.run.Up() {
		return
	}
	for i := range j.run.Tasks {
		j.judgeStep(i)
	}
	for _, f := range setup.Faults.All {
		if acts, required := f.Acts(); required && acts == 0 {
			where := excerpt.Anywhere
			if packets := f.Matcher(); packets != nil {
				where = excerpt.OnMiss(packets)
			}
			j.fail(f.Source, fmt.Sprintf("fault %s to act", f.ID), "it never acted", where)
		}
	}
}

func (j *judge) fail(at *spec.Value, expected, seen string, where excerpt.Focus) {
	j.add(Verdict{Line: at.Position().Line, Text: expected, Seen: seen}, where)
}

func (j *judge) judgeStep(i int) {
	setup, task, reason := j.run.Setup, j.run.Tasks[i], j.result.Steps[i].Reason
	switch status, _ := task.Outcome(); {
	case !task.Enabled:
	case status != steps.OK && !setup.Expectations.NamesStatus(task.Entry):
		if status == steps.Unfinished {
			reason = cmp.Or(reason, fmt.Sprintf("the run reached its limit of %v", setup.Limit))
		}
		seen := status.String()
		if reason != "" {
			seen += ": " + reason
		}
		j.fail(setup.StepSource(i), fmt.Sprintf("step %s to end with status ok", task.ID), seen, excerpt.OnStep(task.ID))
	case status == steps.OK && task.DeliveredNothing() && !setup.Expectations.CoversLosses(task.Entry):
		j.fail(setup.StepSource(i), fmt.Sprintf("step %s to deliver something", task.ID), reason, excerpt.OnStep(task.ID))
	}
}

// whyNotUp blames a fault that began at power-on and is to end at a time that counts from time 0. If it keeps the
// subnet down, that time never comes.
func (j *judge) whyNotUp() string {
	seen := fmt.Sprintf("it was not up at the limit of %v", j.run.Setup.Limit)
	for _, f := range j.run.Setup.Faults.All {
		if acts, _ := f.Acts(); f.At == nil && f.Until != nil && acts > 0 {
			return fmt.Sprintf(`%s; fault %s has acted since power-on, and its "until" can never come, since that counts from when `+
				`the subnet is up; give it an "at" too, or bound it by "times"`, seen, f.ID)
		}
	}
	return seen
}
