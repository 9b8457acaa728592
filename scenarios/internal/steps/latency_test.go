package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/sim"
)

func TestLatencyStatisticsAgreeWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sorted []sim.Duration
		var floats []float64
		var sample sim.Duration
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, int64(sim.Second)), 1, 2000).Draw(t, "gaps") {
			sample += sim.Duration(gap)
			sorted, floats = append(sorted, sample), append(floats, float64(sample))
		}
		quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, floats, nil) }
		mean, stdev := stat.PopMeanStdDev(floats, nil)
		want := []float64{floats[0], quantile(0.5), quantile(0.99), quantile(0.999), quantile(1), mean, stdev}
		for i, got := range latencyStatistics(sorted) {
			assert.InDelta(t, want[i], got, 2, Latency[i].Name)
		}
	})
}
