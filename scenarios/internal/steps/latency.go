package steps

import (
	"math/big"
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/unit"
	"github.com/ibfab/ibfab/sim"
)

// The statistics of a step's samples. A percentile is the sample of the nearest rank.
var (
	LatencyMin   = &Metric{Name: "latency.min", Unit: unit.Time, Help: "The least latency."}
	LatencyP50   = &Metric{Name: "latency.p50", Unit: unit.Time, Help: "The median."}
	LatencyP99   = &Metric{Name: "latency.p99", Unit: unit.Time, Help: "The 99th percentile."}
	LatencyP999  = &Metric{Name: "latency.p999", Unit: unit.Time, Help: "The 99.9th percentile."}
	LatencyMax   = &Metric{Name: "latency.max", Unit: unit.Time, Help: "The greatest latency."}
	LatencyMean  = &Metric{Name: "latency.mean", Unit: unit.Time, Help: "The mean."}
	LatencyStdev = &Metric{Name: "latency.stdev", Unit: unit.Time, Help: "The standard deviation of all samples."}

	// Latency lists them, for a [Kind] that calls [Part.Sample].
	Latency = []*Metric{LatencyMin, LatencyP50, LatencyP99, LatencyP999, LatencyMax, LatencyMean, LatencyStdev}
)

// latencyStatistics returns the values of [Latency] for sorted samples, of which there is at least one.
// The arithmetic is exact, because floating point may round differently from one processor to the next.
func latencyStatistics(sorted []sim.Duration) []int64 {
	n := len(sorted)
	perMille := func(p int) int64 { return int64(sorted[(n*p+999)/1000-1]) }

	var sum, squares, term, sample big.Int
	for rest := sorted; len(rest) > 0; {
		equal, _ := slices.BinarySearch(rest, rest[0]+1)
		sample.SetInt64(int64(rest[0]))
		term.Mul(&sample, term.SetInt64(int64(equal)))
		sum.Add(&sum, &term)
		squares.Add(&squares, term.Mul(&term, &sample))
		rest = rest[equal:]
	}
	count := big.NewInt(int64(n))
	mean := new(big.Int).Quo(&sum, count)
	spread := squares.Sub(squares.Mul(&squares, count), sum.Mul(&sum, &sum))
	stdev := spread.Quo(spread.Sqrt(spread), count)
	return []int64{int64(sorted[0]), perMille(500), perMille(990), perMille(999), int64(sorted[n-1]), mean.Int64(), stdev.Int64()}
}
