package prefetch

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASetKeepsWholeLinesAsFarAsItHasRoom(t *testing.T) {
	var set Set
	set.AddSpan(70, 193)
	set.Add(7)
	assert.Equal(t, []Address{64, 128, 192, 7}, set.addresses[:set.count])
	set.AddSpan(0, 1<<20)
	set.Add(1, 2)
	assert.Len(t, set.addresses, set.count)
}

func TestAddressesThatAreNotMappedDoNoHarm(t *testing.T) {
	var batch Batch
	for page := range Address(3 * batchSize) {
		batch.AddTwo(page << 12)
	}
	assert.NotPanics(t, batch.Fetch)
	assert.Zero(t, batch.count)
}
