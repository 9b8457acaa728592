package calibrate

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/perflog"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim/unit"
)

// setting is a node setting whose value the fit has chosen.
type setting struct {
	name, value, usual, note string
}

func (r *Result) settings() (chosen []setting, left []string) {
	own := r.Model.Adapter()
	if r.PCIe != (hca.PCIe{}) {
		chosen = append(chosen, setting{name: "pcie", value: r.PCIe.String(), usual: own.PCIe.String()})
	}
	if r.payload != 0 {
		chosen = append(chosen, setting{name: "pcie_payload", value: fmt.Sprintf("%dB", r.payload), usual: "the slot's"})
	}
	for i, t := range r.fit.timings {
		if !r.fit.fitted[i] {
			left = append(left, t.names...)
			continue
		}
		for _, name := range t.names {
			s := setting{name: name, value: r.fit.values[i].String(), usual: t.of(own).String()}
			if t.isBound(r.fit.values[i]) {
				s.note = "at its bound"
			}
			chosen = append(chosen, s)
		}
	}
	return chosen, left
}

// Profile returns the text of the file that the node setting "profile" reads.
func (r *Result) Profile() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Node settings that \"ibfab calibrate\" fitted to %s, with a median error of %s.\n",
		unit.Counted(len(r.points), "row"), report.Percent(r.medianMiss(r.after)))
	fmt.Fprintf(&text, "# They were measured with --link %v --switches %d.\nadapter: %v\n", r.Link, r.Switches, r.Model)
	chosen, _ := r.settings()
	for _, s := range chosen {
		fmt.Fprintf(&text, "%s: %s\n", s.name, s.value)
	}
	return text.String()
}

// Report returns each measured figure beside the modelled one, then the settings, and last the test to run next.
func (r *Result) Report(ctx context.Context) (string, error) {
	var text strings.Builder
	for run, indexes := range r.byRun() {
		text.WriteString(r.heading(run) + "\n")
		if err := report.Grid(&text, "  ", r.figures(indexes)); err != nil {
			return "", err
		}
		text.WriteString("\n")
	}
	chosen, left := r.settings()
	grid := [][]string{{"setting", "fitted", r.Model.String() + "'s own", ""}}
	for _, s := range chosen {
		grid = append(grid, []string{s.name, s.value, s.usual, s.note})
	}
	fmt.Fprintf(&text, "Fitted with --adapter %v --link %v --switches %d\n", r.Model, r.Link, r.Switches)
	if err := report.Grid(&text, "  ", grid); err != nil {
		return "", err
	}
	fmt.Fprintf(&text, "\nThe median error over %s is %s. It was %s before.\n",
		unit.Counted(len(r.points), "row"), report.Percent(r.medianMiss(r.after)), report.Percent(r.medianMiss(r.before)))
	if left != nil {
		fmt.Fprintf(&text, "These runs do not determine %s. Those keep the adapter's values.\n", strings.Join(left, ", "))
	}
	switch next, err := r.fit.advise(ctx); {
	case err != nil:
		return "", err
	case next == nil:
		text.WriteString("No further test would tell much more.\n")
	case next.determines == nil:
		fmt.Fprintf(&text, "The test that would tell the most is %q. It would make the fitted values more certain.\n", next.command)
	default:
		fmt.Fprintf(&text, "The test that would tell the most is %q. It would determine %s.\n", next.command, strings.Join(next.determines, ", "))
	}
	return text.String(), nil
}

// heading says how a run was simulated.
func (r *Result) heading(run *perflog.Run) string {
	o := r.fit.bench.options(trial{settings: run.Settings})
	text := fmt.Sprintf("%s: %v, %s, MTU %d, inline %d",
		report.Plain(run.At.String()), run.Test, strings.ToUpper(o.Transport.String()), o.MTU.Bytes(), o.Inline)
	if !run.Test.IsLatency() {
		text += fmt.Sprintf(", TX depth %d, %s", o.Depth, unit.Counted(max(1, run.QPCount), "QP"))
	}
	if o.Bidirectional {
		text += ", bidirectional"
	}
	return text
}

// figures returns a table of the measured and the modelled figures of some points.
func (r *Result) figures(indexes []int) [][]string {
	grid := [][]string{{"bytes", "measured", "modelled", "unit", "error", ""}}
	for _, i := range indexes {
		p := r.points[i]
		figure := func(seconds float64) string {
			value := p.run.Unit.Figure(p.Size, seconds)
			return strconv.FormatFloat(value, 'f', max(2, 2-int(math.Floor(math.Log10(value)+0.5))), 64)
		}
		miss, note := p.miss(r.after[i]), ""
		if math.Abs(miss) > unexplained {
			note = "unexplained"
		}
		grid = append(grid, []string{fmt.Sprint(p.Size), figure(p.Seconds), figure(r.after[i]), string(p.run.Unit), report.SignedPercent(miss), note})
	}
	return grid
}
