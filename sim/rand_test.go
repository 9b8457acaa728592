package sim

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStreamsDependOnSeedAndEveryPartOfTheName(t *testing.T) {
	first := map[uint64]bool{}
	for _, r := range []*Rand{NewRand(1, "ab", "c"), NewRand(1, "a", "bc"), NewRand(1, "abc"), NewRand(2, "abc")} {
		first[r.Uint64()] = true
	}
	assert.Len(t, first, 4)
	assert.True(t, first[NewRand(1, "abc").Uint64()])
}

func TestHitsFollowTheBinomialLaw(t *testing.T) {
	const tries, w = 200_000, 0.03
	r, hits := NewRand(1, "test"), 0
	for range tries {
		if r.Hit(3 * Percent) {
			hits++
		}
	}
	assert.InDelta(t, tries*w, hits, 4*math.Sqrt(tries*w*(1-w)))
}

func TestChanceInAnyOfManyTries(t *testing.T) {
	const bits = 8 * 4122
	assert.InEpsilon(t, -math.Expm1(bits*math.Log1p(-1e-9)), float64(Chance(1e9).InAnyOf(bits))/1e18, 1e-9)
	assert.Equal(t, 75*Percent, (50 * Percent).InAnyOf(2))
}
