package steps

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/sim"
)

func TestLatencyStatisticsAgreeWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h histogram
		var floats []float64
		var sample sim.Duration
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, int64(sim.Second)), 1, 2000).Draw(t, "gaps") {
			sample += sim.Duration(gap)
			floats = append(floats, float64(sample))
			h.add(sample)
		}
		quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, floats, nil) }
		mean, stdev := stat.PopMeanStdDev(floats, nil)
		want := []float64{floats[0], quantile(0.5), quantile(0.99), quantile(0.999), quantile(1), mean, stdev}
		for i, got := range h.statistics() {
			assert.InDelta(t, want[i], got, 2, Latency[i].Name)
		}
	})
}

func TestManyLatenciesTakeBoundedRoom(t *testing.T) {
	const n = 3*mostDistinct + 1
	var rising, falling histogram
	for i := range sim.Duration(n) {
		rising.add(sim.Second + i*sim.Microsecond)
		falling.add(sim.Second + (n-1-i)*sim.Microsecond)
	}
	assert.Less(t, len(rising.counts), 1<<keptBits)
	got := rising.statistics()
	assert.Equal(t, got, falling.statistics())

	along := func(share float64) float64 { return float64(sim.Second) + share*float64((n-1)*sim.Microsecond) }
	assert.Equal(t, []int64{int64(along(0)), int64(along(1)), int64(along(0.5))}, []int64{got[0], got[4], got[5]}, "min, max and mean stay exact")
	assert.InEpsilonSlice(t, []float64{along(0.5), along(0.99), along(0.999)}, []float64{float64(got[1]), float64(got[2]), float64(got[3])}, 1.0/(1<<keptBits))
	assert.InDelta(t, math.Sqrt((n*n-1)/12.0)*float64(sim.Microsecond), got[6], 1)
	assert.Equal(t, []sim.Duration{sim.Duration(got[0]), sim.Duration(got[1]), sim.Duration(got[4])}, rising.sorted(3))
}
