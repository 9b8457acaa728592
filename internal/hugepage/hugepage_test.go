package hugepage

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMakeGivesZerosOfTheLengthAskedFor(t *testing.T) {
	for _, length := range []int{0, 1, pageSize / 24, 3*pageSize/24 + 1} {
		made := Make[[3]uint64](length)
		assert.Len(t, made, length)
		assert.Equal(t, length, cap(made))
		assert.False(t, slices.ContainsFunc(made, func(element [3]uint64) bool { return element != [3]uint64{} }))
	}
}
