package unit

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParseIsExact(t *testing.T) {
	for unit, cases := range map[*Unit]map[string]int64{
		Count:       {"0": 0, "64": 64, "0x40": 64, "0X0040": 64},
		Time:        {"0": 0, "250ns": 250e3, "2\u00b5s": 2e6, "2 \u03bcs": 2e6, "1.5s": 1.5e12, "10min": 600e12, "1h": 3600e12, "-1ms": -1e9, "0.89us": 890e3},
		Size:        {"256B": 256, "64MiB": 67108864, "64\u00a0MiB": 67108864, "1.5KiB": 1536},
		BitRate:     {"99.4Gb/s": 99.4e9, "1MiB/s": 8388608},
		Chance:      {"0.1%": 1e15, "100 %": 1e18},
		Probability: {"1e-9": 1e9, "0.5": 5e17, "1%": 1e16},
		Ratio:       {"2500%": 25 * WholeRatio},
	} {
		for text, want := range cases {
			got, err := unit.Parse(text)
			require.NoError(t, err)
			assert.Equal(t, want, got, text)
		}
	}
}

func TestParseNeverGuesses(t *testing.T) {
	for unit, cases := range map[*Unit]map[string]string{
		Count:  {"010": "leading zero", "1e3": "not a whole number", "1_000": "not a whole", "-1": "from 0 up", "0x8000000000000000": "too large"},
		Time:   {"5": "no unit", "10m": "ms, s, min, h", "0.5ps": "whole number of picoseconds", "9999h": "too large", "1min30s": "not a time", "010s": "leading zero"},
		Size:   {"64MB": "write 64MiB", "4k": "write 4KiB", "64Mib": `did you mean "MiB"`, "1,5KiB": "not a size", "0x10B": "not a size", "1e999B": "not a size", "": "not a size"},
		Chance: {"0.5": "no unit"},
	} {
		for text, want := range cases {
			_, err := unit.Parse(text)
			assert.ErrorContains(t, err, want, text)
		}
	}
}

func TestParseRange(t *testing.T) {
	for text, want := range map[string]Range[int64]{
		"2s":         {2e12, 2e12},
		"2s..2.2s":   {2e12, 2.2e12},
		"2s .. 1min": {2e12, 60e12},
		"2s..":       {2e12, math.MaxInt64},
		"..2s":       {math.MinInt64, 2e12},
	} {
		got, err := Time.ParseRange(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{"..": "not a range", "1s...5s": "not a range", "2s..1s": "holds nothing", "1..2s": "no unit"} {
		_, err := Time.ParseRange(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestFormat(t *testing.T) {
	assert.Equal(t, "64MiB", Size.Format(64<<20))
	assert.Equal(t, "1025KiB", Size.Format(1025<<10))
	assert.Equal(t, "50000B", Size.Round(50000))
	assert.Equal(t, "0s", Time.Format(0))
	assert.Equal(t, "2.000000001s", Time.Format(2e12+1e3))
	assert.Equal(t, "2.011s", Time.Round(2_011_234e6))
	assert.Equal(t, "97.13Gb/s", BitRate.Round(97_126_000_000))
}

func TestFormatReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]*Unit{Count, Time, Size, BitRate, Chance, Probability, Ratio}).Draw(t, "unit")
		n := rapid.Int64Min(0).Draw(t, "n")
		got, err := unit.Parse(unit.Format(n))
		require.NoError(t, err)
		assert.Equal(t, n, got)
	})
}
