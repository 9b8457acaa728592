package main

import (
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/calibrate"
)

// verdict sets the error of some rows beside its bound.
type verdict struct {
	What         string
	Rows         int
	Error, Bound float64
}

// Holds is false too if no row was judged.
func (v verdict) Holds() bool { return v.Rows > 0 && v.Error <= v.Bound }

// The quantiles of the errors that are judged.
const median, worst = 0.5, 1

func newVerdict(what string, quantile, bound float64, misses []float64) verdict {
	return verdict{What: what, Rows: len(misses), Error: calibrate.Quantile(quantile, misses), Bound: bound}
}

// judgeHoldOut judges the curve that calibration predicts worst, when it is fitted to the first size, the third, and so on.
func judgeHoldOut(rows []*row) verdict {
	v := verdict{What: "Sizes held out of calibration, the largest median of any test", Bound: 0.05}
	for _, c := range curvesOf(rows) {
		if c.IsLong() {
			heldOut := c.Half(1).HeldOut()
			v.Rows, v.Error = v.Rows+heldOut.Rows, max(v.Error, heldOut.Median)
		}
	}
	return v
}

func judge(rows []*row) []verdict {
	of := func(r *row, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.ID, prefix) })
	}
	check := func(what string, quantile, bound float64, judged func(*row) bool) verdict {
		var misses []float64
		for _, r := range rows {
			if judged(r) {
				misses = append(misses, math.Abs(r.Miss()))
			}
		}
		return newVerdict(what, quantile, bound, misses)
	}
	latency := func(prefix string) func(*row) bool {
		return func(r *row) bool { return of(r, prefix) && r.isLatency() }
	}
	bandwidth := func(least, most uint32) func(*row) bool {
		return func(r *row) bool { return of(r, "cx3qdr") && !r.isLatency() && r.Bytes >= least && r.Bytes <= most }
	}
	return []verdict{
		check("ConnectX-3 QDR latency, median", median, 0.05, latency("cx3qdr")),
		check("ConnectX-3 QDR latency, worst", worst, 0.15, latency("cx3qdr")),
		check("ConnectX-3 QDR bandwidth from 16 KiB, worst", worst, 0.03, bandwidth(16<<10, math.MaxUint32)),
		check("ConnectX-3 QDR bandwidth at 4 and 8 KiB, worst", worst, 0.06, bandwidth(4<<10, 8<<10)),
		check("ConnectX-6 HDR latency, worst", worst, 0.20, latency("cx6hdr")),
		check("ConnectX-7 NDR latency", worst, 0.20, latency("cx7ndr")),
		check("Peak bandwidth of sends and writes at FDR10, FDR, HDR and NDR, worst", worst, 0.03, func(r *row) bool {
			return of(r, "cx3fdr10-002", "cx3fdr-comet-001", "fdr-iser-001", "cx6hdr-022", "cx6hdr-023", "cx7ndr-002", "cx7ndr-003")
		}),
		judgeHoldOut(rows),
	}
}
