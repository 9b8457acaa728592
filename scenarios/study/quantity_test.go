package study_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/scenarios/study"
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
		assert.True(t, study.SortQuantities(values), given)
		assert.Equal(t, want, strings.Join(values, " "))
	}
	for _, given := range []string{"4xHDR 12xEDR", "mended linux", "2s 1B"} {
		values := strings.Fields(given)
		assert.False(t, study.SortQuantities(values), given)
		assert.Equal(t, given, strings.Join(values, " "))
	}
}
