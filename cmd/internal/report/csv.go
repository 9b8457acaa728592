package report

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/scenarios"
)

// CSV writes a row for each run, with a column for each variable and for each step's metrics, in the units of JSON.
func CSV(w io.Writer, r *experiment.Report) error {
	s := newSheet([]string{"scenario", "seed"}, "passed", "digest", "simulated", "packet_hops", "data_packet_hops")
	for _, run := range r.Runs {
		s.startRow(run.Scenario, run.Vars)
		s.set("seed", strconv.FormatUint(uint64(run.Seed), 10))
		s.set("passed", strconv.FormatBool(run.Passed))
		s.set("digest", run.Digest)
		s.setNumber("simulated", &run.Simulated)
		s.set("packet_hops", strconv.FormatUint(run.Totals.PacketHops, 10))
		s.set("data_packet_hops", strconv.FormatUint(run.Totals.DataPacketHops, 10))
		for _, step := range run.Steps {
			s.set(step.ID+".status", step.Status)
			for _, m := range step.Metrics {
				s.setNumber(step.ID+"."+m.Name, &m.Value)
			}
		}
	}
	return s.write(w)
}

// SummaryCSV writes a row for each metric of each set of runs that differ only in their seed.
func SummaryCSV(w io.Writer, r *experiment.Report) error {
	numbers := []string{"seeds", "seeds_passed", "n", "mean", "stdev", "ci95", "min", "p5", "p50", "p95", "p99", "max", "harmonic_mean", "harmonic_ci95"}
	s := newSheet([]string{"scenario"}, append([]string{"step", "metric"}, numbers...)...)
	var summaries []experiment.Summary
	for _, runs := range RunsByScenario(r.Runs) {
		summaries = append(summaries, r.SummariesOf(runs[0].Scenario)...)
	}
	for _, summary := range summaries {
		for _, m := range summary.Metrics {
			s.startRow(summary.Scenario, summary.Vars)
			s.set("step", m.Step)
			s.set("metric", m.Metric)
			for i, value := range []*float64{
				new(float64(summary.Runs)), new(float64(summary.Passed)), new(float64(m.N)),
				&m.Mean, m.Stdev, m.CI95, &m.Min, &m.P5, &m.P50, &m.P95, &m.P99, &m.Max, m.HarmonicMean, m.HarmonicCI95,
			} {
				s.setNumber(numbers[i], value)
			}
		}
	}
	return s.write(w)
}

// sheet is a table whose columns are found as its rows are added: some leading ones, the variables, and the rest.
type sheet struct {
	leading, variables, rest []string
	known                    map[string]bool
	fixed                    []string
	rows                     []map[string]string
}

func newSheet(leading []string, rest ...string) *sheet {
	s := &sheet{leading: leading, rest: rest, fixed: slices.Concat(leading, rest), known: make(map[string]bool)}
	for _, column := range s.fixed {
		s.known[column] = true
	}
	return s
}

func (s *sheet) startRow(scenario string, vars scenarios.Vars) {
	s.rows = append(s.rows, map[string]string{"scenario": scenario})
	for _, v := range vars {
		column := v.Name
		if column != "seed" && slices.Contains(s.fixed, column) {
			column = "vars." + column
		}
		if !s.known[column] {
			s.known[column], s.variables = true, append(s.variables, column)
		}
		s.set(column, v.Value)
	}
}

func (s *sheet) set(column, value string) {
	if !s.known[column] {
		s.known[column], s.rest = true, append(s.rest, column)
	}
	s.rows[len(s.rows)-1][column] = value
}

func (s *sheet) setNumber(column string, value *float64) {
	if value != nil {
		s.set(column, strconv.FormatFloat(*value, 'f', -1, 64))
	}
}

func (s *sheet) write(w io.Writer) error {
	out, columns := csv.NewWriter(w), slices.Concat(s.leading, s.variables, s.rest)
	line := func(cell func(column string) string) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = inert(cell(column))
		}
		_ = out.Write(cells) // Error reports it below.
	}
	line(func(column string) string { return column })
	for _, row := range s.rows {
		line(func(column string) string { return row[column] })
	}
	out.Flush()
	return out.Error()
}

var (
	// Where the comma is the decimal sign, spreadsheets start a cell after a semicolon too.
	formulaStart = regexp.MustCompile(`(^|;)([\s"]*[-=+@])`)
	plainNumber  = regexp.MustCompile(`^-?[\d.]+$`)
)

// inert puts an apostrophe before what a spreadsheet would take for a formula.
func inert(cell string) string {
	if plainNumber.MatchString(cell) {
		return cell
	}
	return formulaStart.ReplaceAllString(Plain(cell), "$1'$2")
}
