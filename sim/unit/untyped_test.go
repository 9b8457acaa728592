package unit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuantitiesAreSortedByTheirAmounts(t *testing.T) {
	for given, want := range map[string]string{
		"64KiB 256B 1MiB": "256B 64KiB 1MiB",
		"1s 20ms 3min":    "20ms 1s 3min",
		"100 0x10 9":      "9 0x10 100",
		"1% 0% 0.1%":      "0% 0.1% 1%",
		"1e-6 0 1e-9":     "0 1e-9 1e-6",
	} {
		values := strings.Fields(given)
		assert.True(t, Sort(values), given)
		assert.Equal(t, want, strings.Join(values, " "))
	}
	for _, given := range []string{"4xHDR 12xEDR", "mended linux", "2s 1B"} {
		values := strings.Fields(given)
		assert.False(t, Sort(values), given)
		assert.Equal(t, given, strings.Join(values, " "))
	}
}

func TestPlaceSitsOnTheBounds(t *testing.T) {
	for quantity, want := range map[string]int{"1023B": -1, "1KiB": 0, "2048B": 0, "2049B": 1} {
		place, ok := Place(quantity, "1KiB..2KiB")
		assert.True(t, ok, quantity)
		assert.Equal(t, want, place, quantity)
	}
	_, ok := Place("1s", "1KiB..2KiB")
	assert.False(t, ok)
}
