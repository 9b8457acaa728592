package workload

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/sim"
)

// destinations spells out where each source's messages go. Places are letters.
func destinations(t *testing.T, from, to string, traffic Traffic[byte], seed sim.Seed) map[string]string {
	t.Helper()
	traffic.From, traffic.To = []byte(from), []byte(to)
	require.Nil(t, traffic.Check())
	sent := map[string]string{}
	for source, plan := range traffic.Plans(sim.NewRand(seed)) {
		require.LessOrEqual(t, int64(len(plan.To)), traffic.Messages, "a QP would go unused")
		for message := range traffic.Messages {
			sent[string(source)] += string(to[plan.To[plan.Choose(message)]])
		}
	}
	return sent
}

func TestFixedPatterns(t *testing.T) {
	all, shift := Traffic[byte]{Messages: 4}, Traffic[byte]{Pattern: Shift, Offset: 4, Messages: 2}
	assert.Equal(t, map[string]string{"a": "bcbc", "b": "caca", "c": "abab"}, destinations(t, "abc", "abc", all, 1))
	assert.Equal(t, map[string]string{"b": "aaaa", "c": "aaaa"}, destinations(t, "abc", "a", all, 1))
	assert.Equal(t, map[string]string{"a": "uvwx", "b": "vwxy"}, destinations(t, "ab", "uvwxyz", all, 1))
	assert.Equal(t, map[string]string{"a": "bb", "b": "cc", "c": "aa"}, destinations(t, "abc", "abc", shift, 1))
	assert.Equal(t, map[string]string{"b": "xx"}, destinations(t, "ab", "ax", shift, 1))
}

// Four things have nine derangements.
func TestEveryDerangementIsEquallyLikely(t *testing.T) {
	drawn := map[string]int{}
	for seed := range sim.Seed(1800) {
		sent := destinations(t, "abcd", "abcd", Traffic[byte]{Pattern: Permutation, Messages: 1}, seed)
		drawn[sent["a"]+sent["b"]+sent["c"]+sent["d"]]++
	}
	for _, order := range []string{"badc", "bcda", "bdac", "cadb", "cdab", "cdba", "dabc", "dcab", "dcba"} {
		assert.InDelta(t, 200, drawn[order], 4*13.3, order) // Four standard deviations.
	}
	assert.Len(t, drawn, 9)
}

func TestUniformFavoursNoDestination(t *testing.T) {
	for messages, seeds := range map[int64]sim.Seed{2: 2000, 4000: 1} {
		var received []byte
		for seed := range seeds {
			received = append(received, destinations(t, "c", "abcde", Traffic[byte]{Pattern: Uniform, Messages: messages}, seed)["c"]...)
		}
		assert.NotContains(t, string(received), "c")
		for _, to := range []byte("abde") {
			others := slices.DeleteFunc(slices.Clone(received), func(b byte) bool { return b == to })
			assert.InDelta(t, 1000, len(received)-len(others), 4*27.4)
		}
	}
}
