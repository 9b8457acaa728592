package steps

import (
	"maps"
	"math/big"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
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

// A histogram is exact up to mostDistinct different values. Beyond that it keeps their leading bits, so that its size
// does not grow with the length of a run, and a percentile is within 1 part in 2^keptBits.
const (
	mostDistinct = 1 << 17
	keptBits     = 12
)

// histogram holds a step's latencies. The order in which they are added does not matter.
// Its arithmetic is exact, because floating point may round differently from one processor to the next.
type histogram struct {
	counts       map[sim.Duration]int64
	coarse       bool
	n            int64
	least, most  sim.Duration
	sum, squares wideSum
}

func (h *histogram) add(sample sim.Duration) {
	if h.n++; h.n == 1 {
		h.counts, h.least = map[sim.Duration]int64{}, sample
	}
	h.least, h.most = min(h.least, sample), max(h.most, sample)
	h.sum.add(0, uint64(sample))
	h.squares.add(bits.Mul64(uint64(sample), uint64(sample)))
	if h.coarse {
		sample = roughly(sample)
	}
	if h.counts[sample]++; len(h.counts) > mostDistinct && !h.coarse {
		exact := h.counts
		h.counts, h.coarse = map[sim.Duration]int64{}, true
		for value, count := range exact {
			h.counts[roughly(value)] += count
		}
	}
}

// roughly returns the middle of the values that share d's leading bits.
func roughly(d sim.Duration) sim.Duration {
	dropped := max(0, bits.Len64(uint64(d))-keptBits)
	return d>>dropped<<dropped | 1<<dropped>>1
}

// at returns the samples of some ranks, which count from 0 and do not fall.
func (h *histogram) at(ranks ...int64) []sim.Duration {
	values, samples := slices.Sorted(maps.Keys(h.counts)), make([]sim.Duration, len(ranks))
	var below int64
	for i, rank := range ranks {
		for below+h.counts[values[0]] <= rank {
			below, values = below+h.counts[values[0]], values[1:]
		}
		switch samples[i] = min(max(values[0], h.least), h.most); rank {
		case 0:
			samples[i] = h.least
		case h.n - 1:
			samples[i] = h.most
		}
	}
	return samples
}

// statistics returns the values of [Latency]. There must be a sample.
func (h *histogram) statistics() (values []int64) {
	perMille := func(p int64) int64 { return (h.n*p+999)/1000 - 1 }
	for _, sample := range h.at(0, perMille(500), perMille(990), perMille(999), h.n-1) {
		values = append(values, int64(sample))
	}
	count, sum, squares := big.NewInt(h.n), h.sum.big(), h.squares.big()
	mean := new(big.Int).Quo(sum, count)
	spread := squares.Sub(squares.Mul(squares, count), sum.Mul(sum, sum))
	return append(values, mean.Int64(), spread.Quo(spread.Sqrt(spread), count).Int64())
}

// sorted returns the samples in rising order or, if there are more than most, so many of evenly spaced ranks.
func (h *histogram) sorted(most int64) []sim.Duration {
	ranks := make([]int64, min(h.n, most))
	for i := 1; i < len(ranks); i++ {
		ranks[i] = int64(i) * (h.n - 1) / int64(len(ranks)-1)
	}
	return h.at(ranks...)
}

// wideSum is a number of three words, the lowest first.
type wideSum [3]uint64

func (w *wideSum) add(high, low uint64) {
	var carry uint64
	w[0], carry = bits.Add64(w[0], low, 0)
	w[1], carry = bits.Add64(w[1], high, carry)
	w[2] += carry
}

func (w *wideSum) big() *big.Int {
	n := new(big.Int)
	for _, word := range slices.Backward(w[:]) {
		n.Or(n.Lsh(n, 64), new(big.Int).SetUint64(word))
	}
	return n
}
