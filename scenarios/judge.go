package scenarios

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// failure is a verdict that has failed, by its place in the result, with where to look for the cause.
type failure struct {
	verdict int
	focus   focus
}

// watch attaches the expectations and the caller's observers.
func (s *session) watch(options RunOptions) {
	s.mishaps = watchMishaps(s.run)
	for _, e := range s.plan.expectations {
		if e.measure != nil {
			e.read = e.measure.Watch(s.run)
		}
	}
	if s.digest = s.run.Bed.Fabric().Digest; s.plan.ExecAt != nil {
		s.digest = digestHeaders(s.run.Bed.Fabric())
	}
	if s.plan.ExecAt != nil && !options.Brief {
		s.recent = &eventRing{size: recentEvents}
		s.run.Bed.Fabric().Observe(everything, s.recent.add)
	}
	if options.Attach != nil {
		options.Attach(s.run.Bed)
	}
}

// conclude fills the result in at the end of the run.
func (s *session) conclude(result *Result, options RunOptions, interrupted bool) []failure {
	f := s.run.Bed.Fabric()
	f.Check()
	totals := f.Totals()
	result.Digest, result.Totals = s.digest().String(), Totals{PacketHops: totals.PacketHops, DataPacketHops: totals.DataPacketHops}
	result.Simulated = sim.Duration(s.run.Now()).Seconds()
	result.BringUp = sim.Duration(min(s.run.Zero, s.run.Now())).Seconds()
	result.Drops = s.mishaps.drops
	result.Host.Events = s.run.Engine().Events()
	for _, task := range s.run.Tasks {
		task.Conclude()
		result.Steps = append(result.Steps, s.stepResult(task, options.KeepSamples))
	}
	if len(s.plan.faults) > 0 {
		result.Faults = map[string]uint64{}
	}
	for _, fault := range s.plan.faults {
		result.Faults[fault.id], _ = fault.action.acts()
	}
	if options.Warn != nil {
		for _, warning := range s.plan.Warnings {
			options.Warn(warning)
		}
	}
	j := &jury{session: s, result: result, versus: newVersus()}
	for _, e := range s.plan.expectations {
		j.judge(e, interrupted)
	}
	if !interrupted {
		j.judgeUnspoken()
	}
	result.Versus = j.versus.encode()
	return j.failures
}

func (s *session) stepResult(task *steps.Task, keepSamples bool) StepResult {
	status, _ := task.Outcome()
	result := StepResult{ID: task.ID, Status: status.String(), Reason: s.mishaps.explain(task)}
	for _, m := range task.Kind.AllMetrics() {
		if reading := task.Read(m); m.Unit != nil && !reading.Missing {
			result.Metrics = append(result.Metrics, Metric{m.Name, m.Unit.Base(reading.Number)})
		}
	}
	if keepSamples {
		result.Latencies = task.Samples()
	}
	return result
}

// jury adds the verdicts to a result.
type jury struct {
	*session
	result   *Result
	failures []failure
	versus   versus
}

func (j *jury) add(v Verdict, where focus) {
	if !v.Passed {
		j.failures = append(j.failures, failure{len(j.result.Expectations), where})
	}
	j.result.Expectations = append(j.result.Expectations, v)
}

func (j *jury) judge(e *expectation, interrupted bool) {
	v := Verdict{Number: e.number, Line: e.source.Position().Line, Text: e.source.String(), Passed: true, Skipped: true}
	var reading steps.Reading
	var value *int64
	if e.measure != nil && !interrupted {
		if reading = e.read(); !reading.Missing {
			value = &reading.Number
		}
		if e.baseline {
			j.versus.Baselines[e.number] = value
		}
	}
	where := focus(anywhere)
	switch {
	case !e.applies:
		v.Seen = seenElsewhere
	case interrupted:
		v.Seen = seenInterrupted
	case e.versus != nil:
		v.Seen = seenNoBaseline
		j.versus.Comparisons[e.number] = comparison{
			Vars: e.versus, Value: value, Unit: e.metric.Unit.Symbol(), Is: e.source.Get("is").String(),
			Replay: j.plan.point.replayCommand(e.versus),
		}
	default:
		v.Passed, v.Skipped, v.Seen = e.is.holds(reading), false, e.seen(reading)
		if f, ok := e.measure.(focuser); ok && !v.Passed {
			where = f.focus()
		}
	}
	j.add(v, where)
}

// seen words a reading. It is rounded only if that cannot change the verdict in a reader's eyes.
func (e *expectation) seen(r steps.Reading) string {
	text := r.Text
	switch u := e.metric.Unit; {
	case r.Missing:
		text = seenNothing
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

// judgeUnspoken adds the failures of what every scenario expects.
func (j *jury) judgeUnspoken() {
	if !j.up {
		seen := fmt.Sprintf("it was not up at the limit of %v", j.plan.limit)
		j.add(Verdict{Line: j.plan.subnetSource().Position().Line, Text: "the subnet to come up", Seen: seen}, anywhere)
		return
	}
	if crash := j.run.OpenSMCrash(); crash != nil {
		j.add(Verdict{Line: j.plan.subnetSource().Position().Line, Text: "OpenSM to keep running", Seen: crash.Error()}, anywhere)
	}
	for i, task := range j.run.Tasks {
		if status, _ := task.Outcome(); status != steps.OK && !j.namesStatus(task.Entry) {
			seen, reason := status.String(), j.result.Steps[i].Reason
			if status == steps.Unfinished {
				reason = cmp.Or(reason, fmt.Sprintf("the run reached its limit of %v", j.plan.limit))
			}
			if reason != "" {
				seen += ": " + reason
			}
			text := fmt.Sprintf("step %s to end with status ok", task.ID)
			j.add(Verdict{Line: j.plan.timings[i].source.Position().Line, Text: text, Seen: seen}, stepFocus(task.ID))
		}
	}
	for _, f := range j.plan.faults {
		if acts, required := f.action.acts(); required && acts == 0 {
			where := focus(anywhere)
			if packets, ok := f.action.(*packetFault); ok {
				where = missFocus(packets.match)
			}
			j.add(Verdict{Line: f.source.Position().Line, Text: fmt.Sprintf("fault %s to act", f.id), Seen: "it never acted"}, where)
		}
	}
}

func (j *jury) namesStatus(step *steps.Entry) bool {
	return slices.ContainsFunc(j.plan.expectations, func(e *expectation) bool {
		m, ok := e.measure.(*metricMeasure)
		return ok && e.applies && m.step == step && m.stepMetric == steps.StatusMetric
	})
}
