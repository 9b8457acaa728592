package mad_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios/drill"
)

// The drills are this package's specification, so they count among its own tests.
func TestDrills(t *testing.T) {
	paths, err := filepath.Glob("../scenarios/drill/testdata/*/*.drill")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		d, err := drill.ReadFile(path)
		require.NoError(t, err)
		diff, err := d.Check()
		require.NoError(t, err)
		assert.Empty(t, diff)
	}
}
