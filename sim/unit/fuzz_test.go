package unit

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzQuantity holds a text that is read to the value that floating point gives it, and to being written and read back.
func FuzzQuantity(f *testing.F) {
	for _, text := range []string{"0x40", "1.5 µs", "64MiB", "99.4Gb/s", "12.5M/s", "0.1%", "1e-9", "-1ms..2h", "..90%", "010", "64MB", "1\nB"} {
		f.Add(text)
	}
	number := regexp.MustCompile(`(?s)^([-.\d]+(?:[eE][-+]?\d+)?)(.*)`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, u := range append(untyped, Chance) {
			if r, err := u.ParseRange(text); err == nil {
				require.LessOrEqual(t, r.Min, r.Max)
			}
			n, err := u.Parse(text)
			if err != nil {
				continue
			}
			again, err := u.Parse(u.Format(n))
			require.NoError(t, err)
			require.Equal(t, n, again)
			if u == Count || text == "0" {
				want, err := strconv.ParseInt(text, 0, 64)
				require.NoError(t, err)
				require.Equal(t, want, n)
				continue
			}
			parts := number.FindStringSubmatch(text)
			amount, err := strconv.ParseFloat(parts[1], 64)
			require.NoError(t, err)
			one, err := u.Parse("1" + strings.TrimSpace(parts[2]))
			require.NoError(t, err)
			require.InDelta(t, amount*float64(one), float64(n), math.Abs(float64(n))*1e-12)
		}
	})
}
