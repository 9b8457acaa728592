package topo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A line that would be found if it were looked at shows how far the search goes, without timing it.
func TestDetectFormLooksNoFurtherThanItsLimit(t *testing.T) {
	const limit = 3
	for _, last := range []string{`Switch 8 "s"`, "CA: node7 mlx5_0:"} {
		_, found := detectForm(strings.Repeat("noise\n", limit)+last, limit)
		assert.True(t, found, last)
		_, found = detectForm(strings.Repeat("noise\n", limit+1)+last, limit)
		assert.False(t, found, last)
	}
}
