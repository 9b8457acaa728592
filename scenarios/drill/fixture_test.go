package drill_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios/drill"
)

func TestADrillOfVersionOneStillPasses(t *testing.T) {
	d, err := drill.ReadFile("../testdata/v1/node.drill")
	require.NoError(t, err)
	diff, err := d.Check()
	require.NoError(t, err)
	assert.Empty(t, diff)
}
