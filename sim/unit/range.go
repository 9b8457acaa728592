package unit

import (
	"fmt"
	"math"
	"strings"
)

// Range is the numbers from Min to Max, both included.
type Range[N int64 | uint64] struct {
	Min, Max N
}

// Contains reports whether n is in the range.
func (r Range[N]) Contains(n N) bool { return r.Min <= n && n <= r.Max }

// Narrow reads one value, or two around "..", with parse. An end that is left out stays as it is in r.
func (r Range[N]) Narrow(text string, parse func(string) (N, error)) (Range[N], error) {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		n, err := parse(text)
		return Range[N]{n, n}, err
	}
	low, high = strings.TrimSpace(low), strings.TrimSpace(high)
	if low+high == "" || strings.HasPrefix(high, ".") {
		return r, fmt.Errorf("%q is not a range; write it like 1..64, 2s.. or ..90%%", text)
	}
	var err error
	if low != "" {
		r.Min, err = parse(low)
	}
	if high != "" && err == nil {
		r.Max, err = parse(high)
	}
	if err == nil && r.Min > r.Max {
		err = fmt.Errorf("the range %s holds nothing; put the lower end first", text)
	}
	return r, err
}

// ParseRange reads a quantity or a range of them.
func (u *Unit) ParseRange(text string) (Range[int64], error) {
	return Range[int64]{math.MinInt64, math.MaxInt64}.Narrow(text, u.Parse)
}
