package heap_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/heap"
	"github.com/ibfab/ibfab/scenarios"
)

func TestOnlyTheCommandForcesACollection(t *testing.T) {
	forced := func() uint32 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumForcedGC
	}
	scenario, err := scenarios.Parse("large", []byte("version: 1\ntopology: {fat_tree: 12}"), scenarios.Options{})
	require.NoError(t, err)
	before := forced()
	_, err = scenario.Points()[0].Run(t.Context(), scenarios.RunOptions{})
	require.NoError(t, err)
	assert.Equal(t, before, forced())

	heap.Prepare(scenario.Points()...)()
	assert.Equal(t, before+1, forced(), "the fabric is large enough for huge pages")
}
