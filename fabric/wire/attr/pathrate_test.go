package attr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

func TestAStaticRateIsThatOfTheDataOnItsLink(t *testing.T) {
	for _, c := range []struct {
		slowest, own string
		want         int64
	}{
		{"4xQDR", "4xEDR", 32e9},
		{"4xEDR", "4xHDR", 100e9},
		{"12xQDR", "4xEDR", 96e9},
		{"1xSDR", "4xNDR", 2e9},
		{"4xFDR10", "4xFDR10", 0}, // It has the code of 4xQDR, and carries more.
		{"4xHDR", "4xEDR", 0},
	} {
		slowest, err := wire.ParseLinkRate(c.slowest)
		require.NoError(t, err)
		own, err := wire.ParseLinkRate(c.own)
		require.NoError(t, err)
		pace, slower := attr.PathRateOf(slowest).Limit(own)
		if assert.Equal(t, c.want != 0, slower, c); slower {
			assert.Equal(t, c.want, pace.BitsPerSecond(), c)
		}
	}
}
