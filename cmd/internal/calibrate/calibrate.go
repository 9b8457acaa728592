// Package calibrate fits the settings of an adapter and its host to what perftest measured between two real hosts.
//
// It chooses the link and the PCIe slot by the plateau of large messages, and then fits those timings that the measurements
// determine. Every figure comes from simulating the same test, so a profile means in a scenario what it meant in the fit.
//
// Limitations: both hosts are taken to be alike, and the path between them to be idle.
package calibrate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/ibfab/ibfab/cmd/internal/perflog"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/internal/input"
)

// Hardware is what the user knows of the hosts and the path between them. A link, model or slot that is zero is inferred.
type Hardware struct {
	Link     wire.LinkRate
	Switches int
	Model    hca.Model
	PCIe     hca.PCIe
}

// Result is a finished fit.
type Result struct {
	// Hardware is as given or inferred. Its slot is zero if that is the model's own.
	Hardware
	// Warnings name the rows that were left out or that no setting explains, and what was inferred.
	Warnings []error

	payload int // Of a PCIe packet, or 0 for the slot's usual one.
	points  []point
	fit     *fit
	// before and after are the modelled seconds of each point, with the model's own settings and with the fitted ones.
	before, after []float64
}

// point is one measured figure.
type point struct {
	run *perflog.Run
	perflog.Row
}

func (p point) at() input.Position { return input.Position{File: p.run.At.File, Line: p.Line} }

// miss returns by what fraction the figure for so many modelled seconds is above the measured one.
func (p point) miss(seconds float64) float64 {
	return p.run.Unit.Figure(p.Size, seconds)/p.run.Unit.Figure(p.Size, p.Seconds) - 1
}

// maxPoints keeps a fit to seconds.
const maxPoints = 1000

// Fit returns the settings that best explain some runs.
func Fit(ctx context.Context, runs []*perflog.Run, known Hardware) (*Result, error) {
	r := &Result{Hardware: known}
	for _, run := range runs {
		for _, row := range run.Rows {
			r.points = append(r.points, point{run, row})
		}
	}
	if len(r.points) > maxPoints {
		return r, fmt.Errorf("there are %d rows, and at most %d are fitted; give the tests of one pair of hosts", len(r.points), maxPoints)
	}
	r.inferLinkAndModel()
	if err := r.leaveOutImpossible(ctx); err != nil {
		return r, err
	}
	if len(r.points) == 0 {
		return r, errors.New("no row is left to fit; see the warnings above")
	}
	var err error
	if r.before, err = r.bench(quick).times(ctx, r.adapter(), r.points); err != nil {
		return r, err
	}
	if err := r.fitTimings(ctx); err != nil {
		return r, err
	}
	r.warnOfUnexplained()
	return r, nil
}

func (r *Result) fitTimings(ctx context.Context) error {
	if err := r.chooseSlot(ctx); err != nil {
		return err
	}
	r.fit = newFit(r.bench(quick), r.adapter(), r.points)
	if plateau, found := r.plateau(); found {
		if err := r.fit.startGapAt(ctx, plateau); err != nil {
			return err
		}
	}
	if err := r.fit.run(ctx); err != nil {
		return err
	}
	exact := func() (err error) {
		r.after, err = r.bench(thorough).times(ctx, r.Adapter(), r.points)
		return err
	}
	if err := exact(); err != nil {
		return err
	}
	if changed, err := r.fit.correct(ctx, r.after); err != nil || !changed {
		return err
	}
	return exact()
}

// Adapter returns the parameters that the profile gives.
func (r *Result) Adapter() hca.Adapter { return r.fit.adapterWith(r.fit.values) }

// unexplained is the error beyond which no setting is said to explain a row. Two runs of one test differ by less.
const unexplained = 0.15

// Holds reports whether the settings explain most rows. If they do not, the hardware is not what it was taken for.
func (r *Result) Holds() bool { return r.medianMiss(r.after) <= unexplained }

func (r *Result) medianMiss(modelled []float64) float64 {
	misses := make([]float64, len(r.points))
	for i, p := range r.points {
		misses[i] = math.Abs(p.miss(modelled[i]))
	}
	return Quantile(0.5, misses)
}

// Quantile sorts some errors and returns a quantile of them, or 0 for none. The median of an even number is the mean of the middle two.
func Quantile(quantile float64, misses []float64) float64 {
	if slices.Sort(misses); len(misses) == 0 {
		return 0
	}
	place := quantile * float64(len(misses)-1)
	return (misses[int(math.Floor(place))] + misses[int(math.Ceil(place))]) / 2
}

func (r *Result) warnOfUnexplained() {
	r.warnOf(func(i int) bool { return math.Abs(r.points[i].miss(r.after[i])) > unexplained }, func(rows string) string {
		return fmt.Sprintf("no setting within its bounds explains %s, where the model is more than %.0f%% off; "+
			"check --link and --switches, or run the test again on idle hosts", rows, 100*unexplained)
	})
}

// warnOf adds one warning for each run that has points among those chosen. The function say words it, given the test and the sizes.
func (r *Result) warnOf(chosen func(point int) bool, say func(rows string) string) {
	for run, indexes := range r.byRun() {
		if indexes = slices.DeleteFunc(indexes, func(i int) bool { return !chosen(i) }); len(indexes) == 0 {
			continue
		}
		var sizes []string
		for _, i := range indexes {
			sizes = append(sizes, fmt.Sprint(r.points[i].Size))
		}
		r.Warnings = append(r.Warnings, r.points[indexes[0]].at().Errorf("%s", say(fmt.Sprintf("%v at %s bytes", run.Test, input.List(sizes)))))
	}
}

// byRun yields each run with the indexes of its points.
func (r *Result) byRun() iter.Seq2[*perflog.Run, []int] {
	return func(yield func(*perflog.Run, []int) bool) {
		var indexes []int
		for i, p := range r.points {
			if indexes = append(indexes, i); i+1 < len(r.points) && r.points[i+1].run == p.run {
				continue
			}
			if !yield(p.run, indexes) {
				return
			}
			indexes = nil
		}
	}
}
