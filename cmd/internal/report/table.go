package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim/unit"
)

// mostExplained bounds the failed runs of one scenario that are told in full, for a sweep may have thousands.
const mostExplained = 10

// Table writes a report for people: the metrics of each scenario's runs, what failed, a line that sums it up, and
// any statistics over seeds.
func Table(w io.Writer, r *experiment.Report) error {
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	for _, runs := range RunsByScenario(r.Runs) {
		write := writeSweep
		if len(runs) == 1 {
			write = writeSingle
		}
		var text strings.Builder
		if err := write(&text, runs); err != nil {
			return err
		}
		_, _ = out.WriteString(strings.TrimRight(text.String(), "\n") + "\n\n")
	}
	_, _ = out.WriteString(summary(r) + "\n")
	if r.Summaries != nil {
		if err := writeSummaries(out, r); err != nil {
			return err
		}
	}
	return out.Flush()
}

// RunsByScenario splits runs into those of each scenario, which follow each other.
func RunsByScenario(runs []*scenarios.Result) (groups [][]*scenarios.Result) {
	for i, run := range runs {
		if i == 0 || run.Scenario != runs[i-1].Scenario {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], run)
	}
	return groups
}

// Outcome is one word for how a run went.
func Outcome(run *scenarios.Result) string {
	switch {
	case run.Error != "":
		return "ERROR"
	case run.Partial:
		return "partial"
	case run.Passed:
		return "passed"
	}
	return "FAILED"
}

func writeSingle(w *strings.Builder, runs []*scenarios.Result) error {
	run := runs[0]
	fmt.Fprintf(w, "%s: %s\n  seed %d, %s simulated, digest %s\n\n",
		Plain(run.Title()), Outcome(run), run.Seed, Metric("duration", run.Simulated), cmp.Or(Plain(run.Digest), "none"))
	if len(run.Steps) > 0 {
		if err := Grid(w, "  ", StepTable(run)); err != nil {
			return err
		}
		w.WriteString("\n")
	}
	if notes := remarks(run); notes != "" {
		w.WriteString(indented(notes) + "\n")
	}
	for _, v := range run.Expectations {
		if v.Passed {
			w.WriteString(indented(verdictLine(v)))
		}
	}
	w.WriteString(indented(Explain(run) + diagnosis(run)))
	return nil
}

// Remarks tells of a run's drops, its notes, and the reason of each step that has one. Only a reason can have several lines.
func Remarks(run *scenarios.Result) (lines []string) {
	var drops []string
	for _, reason := range slices.Sorted(maps.Keys(run.Drops)) {
		drops = append(drops, fmt.Sprintf("%d for %s", run.Drops[reason], reason))
	}
	if len(drops) > 0 {
		lines = append(lines, "packets dropped: "+strings.Join(drops, ", "))
	}
	for _, note := range run.Notes {
		lines = append(lines, "note: "+Plain(note))
	}
	for _, step := range run.Steps {
		if step.Reason != "" {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", Plain(step.ID), step.Status, step.Reason))
		}
	}
	return lines
}

// remarks gives the first line of each remark.
func remarks(run *scenarios.Result) string {
	var text strings.Builder
	for _, remark := range Remarks(run) {
		first, _, _ := strings.Cut(remark, "\n")
		text.WriteString(Plain(first) + "\n")
	}
	return text.String()
}

func writeSweep(w *strings.Builder, runs []*scenarios.Result) error {
	failed := slices.DeleteFunc(slices.Clone(runs), func(run *scenarios.Result) bool { return run.Passed })
	fmt.Fprintf(w, "%s: %d of %d runs passed\n\n", Plain(runs[0].Scenario), len(runs)-len(failed), len(runs))
	swept := varying(runs, func(run *scenarios.Result) scenarios.Vars { return run.Vars })
	if err := Grid(w, "  ", stepRows(runs, swept, metricNames(runs, true))); err != nil {
		return err
	}
	told := map[string]bool{}
	for _, run := range runs {
		if notes := remarks(run); len(runs) <= mostExplained && notes != "" {
			w.WriteString(indented("\n" + Plain(run.Title()) + "\n" + indented(notes)))
		}
	}
	for _, run := range runs {
		for _, v := range run.Expectations {
			if line := verdictLine(v); v.Skipped && !run.Partial && !told[line] {
				told[line] = true
				w.WriteString(indented(line))
			}
		}
	}
	for _, run := range failed[:min(len(failed), mostExplained)] {
		fmt.Fprintf(w, "\n%s: %s\n%s", Plain(run.Title()), Outcome(run), indented(Explain(run)))
	}
	if len(failed) > mostExplained {
		fmt.Fprintf(w, "\n%d more runs failed; --json and --junit tell of each.\n", len(failed)-mostExplained)
	}
	w.WriteString(indented(sweepDiagnosis(runs)))
	return nil
}

// varying lists the variables that are not the same in all of some runs or summaries.
func varying[T any](all []T, varsOf func(T) scenarios.Vars) []string {
	names := []string{}
	for _, v := range varsOf(all[0]) {
		if slices.ContainsFunc(all, func(other T) bool { value, _ := varsOf(other).Get(v.Name); return value != v.Value }) {
			names = append(names, v.Name)
		}
	}
	return names
}

// metricsOfOptions are 0 unless a scenario turns something on, such as congestion control. A table then spares the room.
var metricsOfOptions = []string{"connect_time", "out_of_order", "marks"}

// metricNames lists the metrics that any step has. Brief keeps only the two most telling statistics of a latency or a time.
func metricNames(runs []*scenarios.Result, brief bool) (names []string) {
	for _, run := range runs {
		for _, step := range run.Steps {
			for _, m := range step.Metrics {
				family, statistic, _ := strings.Cut(m.Name, ".")
				minor := (family == "latency" || family == "time") && statistic != "p50" && statistic != "p99"
				unused := m.Value == 0 && slices.Contains(metricsOfOptions, m.Name)
				if !slices.Contains(names, m.Name) && !unused && (!brief || !minor) {
					names = append(names, m.Name)
				}
			}
		}
	}
	return names
}

// stepRows returns a header and a row for each step of each run. With vars, a row starts with those and the run's outcome.
func stepRows(runs []*scenarios.Result, vars, metrics []string) [][]string {
	header := slices.Concat([]string{"step", "status"}, metrics)
	if vars != nil {
		header = slices.Concat(vars, []string{"run"}, header)
	}
	rows := [][]string{header}
	for _, run := range runs {
		var lead []string
		for _, name := range vars {
			value, _ := run.Vars.Get(name)
			lead = append(lead, value)
		}
		if vars != nil {
			lead = append(lead, Outcome(run))
		}
		steps := run.Steps
		if len(steps) == 0 {
			steps = scenarios.StepResults{{ID: "-", Status: "-"}}
		}
		for _, step := range steps {
			rows = append(rows, slices.Concat(lead, stepCells(step, metrics)))
		}
	}
	return rows
}

func stepCells(step scenarios.StepResult, metrics []string) []string {
	cells := []string{step.ID, step.Status}
	for _, name := range metrics {
		cell := "-"
		if value, ok := step.Metric(name); ok {
			cell = Metric(name, value)
		}
		cells = append(cells, cell)
	}
	return cells
}

func transpose(rows [][]string) [][]string {
	columns := make([][]string, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			columns[i] = append(columns[i], cell)
		}
	}
	return columns
}

func summary(r *experiment.Report) string {
	passed, skipped := 0, 0
	for _, run := range r.Runs {
		if run.Passed {
			passed++
		}
		for _, v := range run.Expectations {
			if v.Skipped {
				skipped++
			}
		}
	}
	text := fmt.Sprintf("%d of %s passed", passed, unit.Counted(len(r.Runs), "run"))
	if skipped > 0 {
		text += ", with " + unit.Counted(skipped, "expectation") + " skipped"
	}
	if r.Partial {
		text += "; interrupted, so the result is partial"
	}
	return text + "."
}
