package pcie

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/sim"
)

const readLatency, writeLatency = 500 * sim.Nanosecond, 100 * sim.Nanosecond

func newBus(generation, lanes, reads int) Bus {
	return New(Config{Generation: generation, Lanes: lanes, MaxPayload: 256, Reads: reads, ReadLatency: readLatency, WriteLatency: writeLatency})
}

func gigabits(bytes int, end sim.Time) float64 {
	return 8e-9 * float64(bytes) / sim.Duration(end).Seconds()
}

// The figures are pcie-bench's for 2 KiB transfers on a Xeon E5-2630 with PCIe 3 x8 (github.com/pcie-bench/data).
func TestThroughputIsWhatPCIeBenchMeasured(t *testing.T) {
	const size, count = 2048, 10000
	reader, writer := newBus(3, 8, 32), newBus(3, 8, 32)
	var read, written sim.Time
	for range count {
		read = reader.Read(0, 0, size)
		written, _ = writer.Write(0, size)
	}
	assert.InEpsilon(t, 55.632, gigabits(size*count, read), 0.02)
	assert.InEpsilon(t, 54.445, gigabits(size*count, written), 0.02)
}

func TestLanesCarryTheirSignalRateLessItsCoding(t *testing.T) {
	for generation, laneGigabits := range map[int]float64{1: 2.5 * 0.8, 2: 5 * 0.8, 3: 8 * 128 / 130.0, 4: 16 * 128 / 130.0, 5: 32 * 128 / 130.0} {
		bus := newBus(generation, 4, 1)
		sent, landed := bus.Write(0, 1024)
		assert.InEpsilon(t, 4*laneGigabits, gigabits(1024+4*(24+12), sent), 1e-4, "generation %d", generation)
		assert.Equal(t, writeLatency, landed.Sub(sent))
	}
}

func TestOutstandingReadsBoundTheRate(t *testing.T) {
	for _, reads := range []int{1, 4} {
		bus := newBus(5, 16, reads)
		var end sim.Time
		for range 1000 {
			end = bus.Read(0, 0, 8)
		}
		assert.InEpsilon(t, readLatency.Seconds()*1000/float64(reads), sim.Duration(end).Seconds(), 0.01)
	}
}

func TestControlTrafficPassesPayloadsButTakesItsShare(t *testing.T) {
	idle, busy, undisturbed := newBus(3, 8, 32), newBus(3, 8, 32), newBus(3, 8, 32)
	busy.Read(0, 0, 1<<20)
	undisturbed.Read(0, 0, 1<<20)
	busy.Stored(0, 64)
	assert.Equal(t, idle.ReadDescriptor(0, 0, 64), busy.ReadDescriptor(0, 0, 64))
	assert.Greater(t, busy.Read(0, 0, 64), undisturbed.Read(0, 0, 64))
}
