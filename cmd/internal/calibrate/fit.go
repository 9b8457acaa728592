package calibrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// fit moves timings until the model meets the measurements.
//
// A modelled time is a sum of timings along whichever path is slowest, so it is linear in them until another path becomes the
// slowest. Each round therefore measures the slopes, finds the best values on that linear model, and checks them by simulation.
type fit struct {
	bench   *bench
	base    hca.Adapter
	points  []point
	timings []timing
	guess
}

// guess holds a value for each timing.
type guess struct {
	values []sim.Duration
	fitted []bool // The others have the adapter's own value.
}

func newFit(b *bench, base hca.Adapter, points []point) *fit {
	f := &fit{bench: b, base: base, points: points, timings: timings(b.Link)}
	for _, t := range f.timings {
		f.values, f.fitted = append(f.values, t.of(base)), append(f.fitted, false)
	}
	return f
}

func (f *fit) adapterWith(values []sim.Duration) hca.Adapter {
	a := f.base
	for i, t := range f.timings {
		for _, field := range t.fields(&a) {
			*field = values[i]
		}
	}
	return a
}

// startGapAt widens the gap between packets until the model is no faster than the plateau. While the slot is the bottleneck
// the gap has no slope, so no round would move it.
func (f *fit) startGapAt(ctx context.Context, plateau point) error {
	const nearEnough = 0.98
	gap := &f.timings[packetGap]
	for ; f.values[packetGap] < gap.most; f.values[packetGap], f.fitted[packetGap] = gap.moved(f.values[packetGap], 0.25), true {
		if seconds, err := f.bench.time(ctx, f.adapterWith(f.values), plateau); err != nil || seconds > nearEnough*plateau.Seconds {
			return err
		}
	}
	return nil
}

// noise is about how much two runs of one test differ.
const noise = 0.03

func (f *fit) run(ctx context.Context) error {
	// The first rounds have a wide tolerance, so that distant points count too. The last ones treat a point that is still far off as an outlier.
	for _, tolerance := range []float64{10 * noise, 5 * noise, 2 * noise, noise, noise, noise} {
		if err := f.round(ctx, tolerance); err != nil {
			return err
		}
	}
	return nil
}

// correct makes up for the errors of short runs, given the seconds that long ones take with the present values. It reports
// whether any error was large enough to be worth another round.
func (f *fit) correct(ctx context.Context, exact []float64) (bool, error) {
	short, err := f.bench.times(ctx, f.adapterWith(f.values), f.points)
	if err != nil || floats.EqualFunc(short, exact, func(a, b float64) bool { return math.Abs(a/b-1) < noise/2 }) {
		return false, err
	}
	f.points = slices.Clone(f.points)
	for i := range f.points {
		f.points[i].Seconds *= short[i] / exact[i]
	}
	return true, f.round(ctx, noise)
}

func (f *fit) round(ctx context.Context, tolerance float64) error {
	now, slopes, err := f.slopes(ctx, f.points)
	if err != nil {
		return err
	}
	free := f.determined(slopes)
	// A timing that an earlier round has moved may no longer be determined. If it can go back to the adapter's value, it does.
	restored, held := guess{slices.Clone(f.values), free}, guess{f.values, make([]bool, len(free))}
	for i, t := range f.timings {
		if !free[i] {
			restored.values[i] = t.of(f.base)
		}
		held.fitted[i] = free[i] || held.values[i] != restored.values[i]
	}
	attempts := []guess{held}
	if !slices.Equal(restored.values, held.values) {
		attempts = append(attempts, restored)
	}
	best, lowest := held, f.cost(now, held.values, tolerance)
	// The linear model fails where another path becomes the slowest. If the whole way is no better, a part of it may be.
	for _, fraction := range []float64{1, 0.5, 0.2} {
		improved := false
		for _, from := range attempts {
			values, err := f.towardsBest(now, slopes, from.values, free, tolerance, fraction)
			if err != nil {
				return err
			}
			then, err := f.bench.times(ctx, f.adapterWith(values), f.points)
			if err != nil {
				return err
			}
			if cost := f.cost(then, values, tolerance); cost <= lowest {
				best, lowest, improved = guess{values, from.fitted}, cost, true
			}
		}
		if improved {
			break
		}
	}
	f.guess = best
	return nil
}

// slopes returns the modelled seconds of some points, and for each timing the fraction by which one spread of it lengthens each.
func (f *fit) slopes(ctx context.Context, points []point) (now []float64, slopes [][]float64, err error) {
	const step = 0.2 // In spreads.
	if now, err = f.bench.times(ctx, f.adapterWith(f.values), points); err != nil {
		return nil, nil, err
	}
	for i, t := range f.timings {
		values := slices.Clone(f.values)
		values[i] += sim.Duration(step * float64(t.spread))
		slope, err := f.bench.times(ctx, f.adapterWith(values), points)
		if err != nil {
			return nil, nil, err
		}
		floats.Sub(slope, now)
		floats.Div(slope, now)
		floats.Scale(1/step, slope)
		slopes = append(slopes, slope)
	}
	return now, slopes, nil
}

// determined says which timings the points can tell apart. It takes the one with the largest effect, removes from the others
// whatever that one could also explain, and goes on while an effect is left that stands out from the noise.
// A timing at its bound can explain no more, so it takes nothing from the others.
func (f *fit) determined(slopes [][]float64) []bool {
	chosen, effects, sizes := make([]bool, len(slopes)), make([][]float64, len(slopes)), make([]float64, len(slopes))
	for i, slope := range slopes {
		effects[i] = slices.Clone(slope)
	}
	for {
		for i, effect := range effects {
			sizes[i] = floats.Norm(effect, 2)
		}
		best := floats.MaxIdx(sizes)
		if sizes[best] < noise {
			return chosen
		}
		taken := slices.Clone(effects[best])
		for i, effect := range effects {
			if i == best || !f.timings[best].isBound(f.values[best]) {
				floats.AddScaled(effect, -floats.Dot(effect, taken)/floats.Dot(taken, taken), taken)
			}
		}
		chosen[best] = true
	}
}

// towardsBest moves the free timings by a fraction of the way from some values to those that are best on the linear model.
func (f *fit) towardsBest(now []float64, slopes [][]float64, from []sim.Duration, free []bool, tolerance, fraction float64) ([]sim.Duration, error) {
	var indexes []int
	for i, isFree := range free {
		if isFree {
			indexes = append(indexes, i)
		}
	}
	if indexes == nil {
		return from, nil
	}
	values, then := slices.Clone(from), make([]float64, len(now))
	linearCost := func(moves []float64) (cost float64) {
		for k, i := range indexes {
			t := &f.timings[i]
			wanted := from[i] + sim.Duration(moves[k]*float64(t.spread))
			values[i] = min(max(wanted, t.least), t.most)
			cost += math.Abs(t.spreadsBetween(values[i], wanted)) // This leads the search back within the bounds.
		}
		for p := range then {
			factor := 1.0
			for i, t := range f.timings {
				factor += slopes[i][p] * t.spreadsBetween(f.values[i], values[i])
			}
			const leastFactor = 0.01 // The linear model could otherwise give a time below 0.
			then[p] = now[p] * max(factor, leastFactor)
		}
		return cost + f.cost(then, values, tolerance)
	}
	best, err := optimize.Minimize(optimize.Problem{Func: linearCost}, make([]float64, len(indexes)),
		&optimize.Settings{FuncEvaluations: 3000, Converger: &optimize.FunctionConverge{Absolute: 1e-6, Iterations: 60}},
		&optimize.NelderMead{SimplexSize: 0.3})
	if err != nil {
		return nil, err
	}
	for k, i := range indexes {
		values[i] = f.timings[i].moved(from[i], fraction*best.X[k])
	}
	return values, nil
}

// cost is low if modelled times are near the measured ones, and a little lower if the values are near the adapter's own.
// Both parts are Cauchy's loss, which grows so slowly that an outlier cannot drag the others away.
func (f *fit) cost(modelled []float64, values []sim.Duration, tolerance float64) (cost float64) {
	loss := func(x float64) float64 { return math.Log1p(x * x) }
	for i, p := range f.points {
		miss := math.Log(modelled[i]/p.Seconds) / tolerance
		// A bandwidth is an average over the whole test, so whatever disturbs a host lowers it, and nothing raises it.
		// A row that is slower than the model is therefore more likely to be an outlier than one that is faster.
		if miss < 0 && !p.run.Test.IsLatency() {
			miss /= 2
		}
		cost += loss(miss)
	}
	weight := 0.1 * (noise / tolerance) * (noise / tolerance)
	for i, t := range f.timings {
		cost += weight * loss(t.spreadsBetween(t.of(f.base), values[i]))
	}
	return cost
}
