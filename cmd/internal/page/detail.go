package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim"
)

// detail is all about one run.
type detail struct {
	*scenarios.Result
	Verdict, Facts, FabricNote string
	// Open unfolds the run, and IsAll says that the page has no other.
	Open, IsAll                       bool
	Findings                          []finding
	Tiles                             []tile
	Remarks                           []string
	Verdicts, Measures, Events, Links table
	Timeline, Heat, Fabric            []figure
	Spreads                           []spreadPart
	Sequence, Progress, Timing        []figure
}

func newDetail(run *scenarios.Result, recording *Recording) detail {
	h := newHistory(run)
	d := detail{Result: run, Verdict: verdict(run.Passed, run.Partial), Findings: findingsOf(run, h), Tiles: tilesOf(run, h)}
	d.Remarks, d.Timing = remarksOn(run), latencyFigures(run.Steps)
	d.Facts = fmt.Sprintf("Seed %d, %s simulated, %s packet hops, digest %s.",
		run.Seed, formatSeconds(run.Simulated), thousands(int(run.Totals.PacketHops)), run.Digest)
	d.Verdicts = table{Head: []string{"", "expected", "seen"}, Words: 3}
	for _, v := range run.Expectations {
		word := verdict(v.Passed, false)
		if v.Skipped {
			word = "skipped"
		}
		d.Verdicts.add(word, word, v.Text, v.Seen)
	}
	if len(run.Steps) > 0 {
		rows := report.StepTable(run)
		d.Measures = table{Head: rows[0], Words: 1}
		for _, row := range rows[1:] {
			d.Measures.add("", row...)
		}
	}
	if h != nil {
		d.Timeline, d.Heat = h.timeFigures(figureWidth, h)
		d.Fabric, d.FabricNote = h.fabricFigures(figureWidth, h), h.fabricNote()
		d.Events, d.Links, d.Spreads = h.eventTable(), h.linkTable(), h.spreadParts(run)
	}
	if recording != nil {
		zero := sim.Time(run.BringUp*float64(sim.Second) + 0.5)
		d.Sequence, d.Progress = recording.sequenceFigures(zero), recording.progressFigures(zero)
	}
	return d
}

// tilesOf sums a run up in a few figures. Its history may be nil.
func tilesOf(run *scenarios.Result, h *history) []tile {
	tiles := []tile{{Value: formatSeconds(run.Simulated - run.BringUp), Label: "simulated"}}
	if run.BringUp > 0 {
		tiles[0].Label = "simulated after that"
		tiles = slices.Insert(tiles, 0, tile{Value: formatSeconds(run.BringUp), Label: "to bring the subnet up"})
	}
	var delivered float64
	for _, step := range run.Steps {
		bytes, _ := step.Metric("bytes")
		delivered += bytes
	}
	if delivered > 0 {
		tiles = append(tiles, tile{Value: formatIn("B", delivered), Label: "delivered"})
	}
	if h != nil && len(h.measures()) > 0 {
		tiles = append(tiles, tile{Value: percent(h.greatestShare(load)), Label: "load on the busiest link"},
			tile{Value: percent(h.greatestShare(waiting)), Label: "longest wait for credit"})
	}
	drops := 0
	for _, count := range run.Drops {
		drops += int(count)
	}
	return append(tiles, tile{Value: thousands(drops), Label: "dropped packets"})
}

// remarksOn tells why steps did not end well, what was dropped, and what bounds the figures.
func remarksOn(run *scenarios.Result) (remarks []string) {
	for _, remark := range report.Remarks(run) {
		remarks = append(remarks, strings.ReplaceAll(remark, "\n", " "))
	}
	return remarks[:min(len(remarks), mostRows)]
}
