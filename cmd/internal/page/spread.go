package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/series"
)

const (
	mostSpreads = 4
	// Up to mostListed flows or ranks get a bar each. Of more, the slowestListed do.
	mostListed, slowestListed = 10, 7
	// A flow straggles if it is so many times slower than the median.
	stragglingFactor = 1.25
	// A rank straggles if it works longer than the median by so much of the step's duration.
	stragglingShare = 0.03
)

// spread is one quantity for each flow, or each rank, of a step.
type spread struct {
	step, noun, quantity, unit string
	// members are in order, the slowest first. So many of them are stragglers, for a reason.
	members    []member
	stragglers int
	reason     string
}

type member struct {
	name  func() string // Only a few are ever named.
	value float64
}

func (s *spread) median() float64 { return s.members[len(s.members)/2].value }

// rank sorts the members. Sign is 1 if the slowest has the greatest value, and -1 if it has the least.
func (s *spread) rank(sign int) {
	slices.SortStableFunc(s.members, func(a, b member) int { return sign * cmp.Compare(b.value, a.value) })
}

func (s *spread) countStragglers(straggles func(value float64) bool) {
	for s.stragglers < len(s.members) && straggles(s.members[s.stragglers].value) {
		s.stragglers++
	}
}

// spreadPart is what the page shows of one spread.
type spreadPart struct {
	Text    string
	Figures []figure
}

// spreadParts covers the steps that have several flows or ranks, those with stragglers first.
// It leaves out an exchange between two ports, and steps that ask by MADs, since requests and responses are not alike.
func (h *history) spreadParts(run *scenarios.Result) (parts []spreadPart) {
	flows := make([][]series.Flow, len(h.Steps))
	for _, flow := range h.Flows {
		flows[flow.Step] = append(flows[flow.Step], flow)
	}
	var spreads []*spread
	for i, step := range h.Steps {
		result, _ := run.Step(step.ID)
		_, asks := result.Metric("responses")
		isExchange := len(flows[i]) == 2 && flows[i][0].From == flows[i][1].To && flows[i][0].To == flows[i][1].From
		if len(step.Ranks) > 1 {
			spreads = append(spreads, h.spreadOfRanks(step))
		} else if len(flows[i]) > 1 && !asks && !isExchange {
			spreads = append(spreads, h.spreadOfFlows(step, flows[i]))
		}
	}
	spreads = slices.DeleteFunc(spreads, func(s *spread) bool { return s.members[0].value == 0 && s.members[len(s.members)-1].value == 0 })
	slices.SortStableFunc(spreads, func(a, b *spread) int { return min(b.stragglers, 1) - min(a.stragglers, 1) })
	for _, s := range spreads[:min(len(spreads), mostSpreads)] {
		part := spreadPart{Text: s.String(), Figures: []figure{s.barFigure()}}
		if len(s.members) > mostListed {
			part.Figures = append(part.Figures, s.histogram())
		}
		parts = append(parts, part)
	}
	return parts
}

func movedAlike(flows []series.Flow) bool {
	return !slices.ContainsFunc(flows, func(f series.Flow) bool { return f.Bytes != flows[0].Bytes })
}

// joinBySource makes one flow of those that have the same source, which follow each other.
func joinBySource(flows []series.Flow) (joined []series.Flow) {
	for _, f := range flows {
		if len(joined) == 0 || joined[len(joined)-1].From != f.From {
			joined = append(joined, f)
		} else if last := &joined[len(joined)-1]; f.Bytes > 0 {
			start, end := min(last.Start, f.Start), max(last.Start+last.Duration, f.Start+f.Duration)
			last.Bytes, last.Start, last.Duration = last.Bytes+f.Bytes, start, end-start
		}
	}
	return joined
}

// spreadOfFlows compares flows by their completion time if they all moved as much, and otherwise by their throughput.
// Where sources share their messages out unevenly, a flow's figures tell only of that, so whole sources are compared.
func (h *history) spreadOfFlows(step series.Step, flows []series.Flow) *spread {
	s := &spread{step: step.ID, noun: "flow", quantity: "completion time", unit: "s"}
	name := func(f series.Flow) string { return h.names[f.From.Node] + " → " + h.names[f.To.Node] }
	if sources := joinBySource(flows); !movedAlike(flows) && len(sources) > 1 && len(sources) < len(flows) {
		flows, s.noun, name = sources, "source", func(f series.Flow) string { return h.names[f.From.Node] }
	}
	areAlike := movedAlike(flows)
	for _, f := range flows {
		value := f.Duration.Seconds()
		if !areAlike && value > 0 {
			value = 8 * float64(f.Bytes) / value
		}
		s.members = append(s.members, member{func() string { return name(f) }, value})
	}
	if areAlike {
		s.rank(+1)
		s.reason = fmt.Sprintf("took over %s longer than the median", percent(stragglingFactor-1))
		s.countStragglers(func(value float64) bool { return value > stragglingFactor*s.median() })
		return s
	}
	s.rank(-1)
	s.quantity, s.unit, s.reason = "throughput", "b/s", fmt.Sprintf("got under %s of the median throughput", percent(1/stragglingFactor))
	s.countStragglers(func(value float64) bool { return value == 0 || value*stragglingFactor < s.median() })
	return s
}

// spreadOfRanks compares ranks by their time of computing or of sending, whichever has the slowest further from the median.
// When they end says nothing, since they wait for each other.
func (h *history) spreadOfRanks(step series.Step) *spread {
	computing := &spread{step: step.ID, noun: "rank", quantity: "time spent computing", unit: "s", reason: "computed for longer than the median"}
	sending := &spread{step: step.ID, noun: "rank", quantity: "time spent sending", unit: "s", reason: "took longer to send than the median"}
	for i, rank := range step.Ranks {
		name := func() string { return fmt.Sprintf("rank %d on %s", i, h.names[rank.Port.Node]) }
		computing.members = append(computing.members, member{name, rank.Computing.Seconds()})
		sending.members = append(sending.members, member{name, rank.Sending.Seconds()})
	}
	computing.rank(+1)
	sending.rank(+1)
	least := stragglingShare * (step.End - step.Start).Seconds()
	computing.countStragglers(func(value float64) bool { return value > computing.median()+least })
	sending.countStragglers(func(value float64) bool {
		return value > max(sending.median()+least, stragglingFactor*sending.median())
	})
	if excess := func(s *spread) float64 { return s.members[0].value - s.median() }; excess(computing) > excess(sending) {
		return computing
	}
	return sending
}

// String names the worst stragglers in a sentence.
func (s *spread) String() string {
	const mostNamed = 3
	all := counted(len(s.members), s.noun)
	if s.stragglers == 0 {
		return fmt.Sprintf("In step %s, none of the %s straggled. The median %s was %s.", s.step, all, s.quantity, formatIn(s.unit, s.median()))
	}
	var named []string
	for _, m := range s.members[:min(s.stragglers, mostNamed)] {
		named = append(named, fmt.Sprintf("%s (%s)", m.name(), formatIn(s.unit, m.value)))
	}
	if s.stragglers > mostNamed {
		named = append(named, fmt.Sprintf("and %s more", thousands(s.stragglers-mostNamed)))
	}
	return fmt.Sprintf("In step %s, %s of %s %s of %s: %s.", s.step, thousands(s.stragglers), all, s.reason, formatIn(s.unit, s.median()), strings.Join(named, ", "))
}

func (s *spread) barFigure() figure {
	bar := func(label string, value float64, color draw.Color) draw.Bar {
		return draw.Bar{Label: label, Value: value, Text: formatIn(s.unit, value), Color: color}
	}
	listed, title := s.members, fmt.Sprintf("The %s of each %s", s.quantity, s.noun)
	if len(listed) > mostListed {
		listed, title = listed[:slowestListed], fmt.Sprintf("The slowest %s, by %s", s.noun+"s", s.quantity)
	}
	var bars []draw.Bar
	for i, m := range listed {
		if bars = append(bars, bar(m.name(), m.value, draw.Blue)); i < s.stragglers {
			bars[i].Color = draw.Vermilion
		}
	}
	if len(listed) < len(s.members) {
		bars = append(bars, bar("the median", s.median(), draw.Gray), bar("the fastest", s.members[len(s.members)-1].value, draw.Gray))
		bars[len(listed)].Apart = true
	}
	return figure{Kind: "stragglers", Title: title, SVG: trusted(draw.Bars(bars, halfWidth))}
}

// histogram starts at 0, so that a narrow spread looks narrow.
func (s *spread) histogram() figure {
	const bins = 50
	greatest := max(s.members[0].value, s.members[len(s.members)-1].value)
	scale := scaleFor(s.unit, greatest)
	width := roundUp(1.02*greatest/scale.factor) / bins
	all, stragglers := &plotter.Histogram{FillColor: rgb(draw.Blue)}, &plotter.Histogram{FillColor: rgb(draw.Vermilion)}
	for i := range bins {
		bin := plotter.HistogramBin{Min: float64(i) * width, Max: (float64(i) + 0.9) * width}
		all.Bins, stragglers.Bins = append(all.Bins, bin), append(stragglers.Bins, bin)
	}
	for i, m := range s.members {
		bin := int(m.value / scale.factor / width)
		if all.Bins[bin].Weight++; i < s.stragglers {
			stragglers.Bins[bin].Weight++
		}
	}
	p := newChart(scale.label(s.quantity), s.noun+"s")
	p.Add(all, stragglers)
	for i, bin := range stragglers.Bins { // One among thousands must still show.
		if bin.Weight > 0 {
			stragglers.Bins[i].Weight = max(bin.Weight, p.Y.Max/80)
		}
	}
	p.Y.Tick.Marker = plot.TickerFunc(wholeTicks)
	return p.into(figure{Kind: "spread", Title: "All " + counted(len(s.members), s.noun)})
}
