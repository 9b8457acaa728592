package scenarios_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

var (
	randomScenarios = flag.Uint64("scenarios", 200, "how many random scenarios to compare")
	firstScenario   = flag.Uint64("first", 0, "the seed of the first random scenario")
)

// Whatever a scenario that loads may do to the fabric, no invariant breaks, and the number of threads does not show.
func TestRandomScenariosRunAlikeOnAnyEngine(t *testing.T) {
	var compared atomic.Uint64
	t.Run("seed", func(t *testing.T) {
		for i := range *randomScenarios {
			seed := *firstScenario + i
			t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
				t.Parallel()
				compareEngines(t, randomScenario(seed))
				compared.Add(1)
			})
		}
	})
	t.Logf("compared %d of %d", compared.Load(), *randomScenarios)
	assert.GreaterOrEqual(t, compared.Load(), *randomScenarios*8/10, "too many scenarios were refused or endless")
}

func compareEngines(t *testing.T, text string) {
	t.Helper()
	s, err := scenarios.Parse("random.yaml", []byte(text), scenarios.Options{})
	if err != nil {
		t.Skip(err)
	}
	var reference string
	for _, threads := range []int{0, 1, 3} {
		result, err := runBounded(t.Context(), s.Points()[0], threads)
		if threads == 0 && errors.Is(err, context.Canceled) {
			t.Skip("it is endless, as when a fault makes two MAD layers answer each other")
		}
		require.NoError(t, err, text)
		result.Host = scenarios.Host{}
		encoded, err := json.MarshalIndent(result, "", " ")
		require.NoError(t, err)
		if threads == 0 {
			reference = string(encoded)
		}
		require.Equal(t, reference, string(encoded), "on %d threads:\n%s", threads, text)
	}
}

// runBounded gives a run on the reference engine up after more events than any small scenario needs.
func runBounded(ctx context.Context, point *scenarios.Point, threads int) (*scenarios.Result, error) {
	const mostEvents = 2_000_000
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var engine *sim.Engine
	return point.Run(ctx, scenarios.RunOptions{
		Threads: threads,
		Attach:  func(bed *testbed.Testbed) { engine = bed.Engine() },
		Progress: func(sim.Duration) {
			if threads == 0 && engine != nil && engine.Events() > mostEvents {
				giveUp()
			}
		},
	})
}
