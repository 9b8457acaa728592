package wire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
)

// The rates are those of the InfiniBand Trade Association's roadmap, less the line coding.
func TestDataRates(t *testing.T) {
	for text, want := range map[string]int64{
		"1xSDR": 2e9, "4xqdr": 32e9, "4xFDR10": 40e9, "4xFDR": 54_545_454_545, "4xedr": 100e9, "2XHDR": 100e9, "4x NDR": 400e9, "12xXDR": 2400e9,
	} {
		rate, err := wire.ParseLinkRate(text)
		require.NoError(t, err)
		assert.Equal(t, want, rate.BitsPerSecond(), text)
	}
	assert.Zero(t, wire.LinkRate{}.BitsPerSecond())
}

// FuzzParseLinkRate demands that what is accepted is a rate's own name, but for case, spaces and leading zeros.
func FuzzParseLinkRate(f *testing.F) {
	for _, text := range []string{"4xEDR", "12x fdr10", "3xEDR", "4x", "260xSDR"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := wire.ParseLinkRate(text)
		if err != nil {
			require.Zero(t, rate)
			return
		}
		require.Positive(t, rate.BitsPerSecond())
		require.Equal(t, strings.ToUpper(rate.String()), strings.ToUpper(strings.TrimLeft(strings.Join(strings.Fields(text), ""), "0")))
	})
}
