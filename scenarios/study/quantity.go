package study

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/scenarios/internal/unit"
)

var units = []*unit.Unit{unit.Count, unit.Time, unit.Size, unit.BitRate, unit.Frequency, unit.Probability, unit.Ratio}

// SortQuantities puts a variable's values in rising order, if all are quantities of one kind, and reports whether they are.
func SortQuantities(values []string) bool {
	for _, u := range units {
		amounts := make(map[string]int64)
		isOther := func(value string) bool {
			amount, err := u.Parse(value)
			amounts[value] = amount
			return err != nil
		}
		if !slices.ContainsFunc(values, isOther) {
			slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(amounts[a], amounts[b]) })
			return true
		}
	}
	return false
}

// side tells too little from too much, and returns what is no quantity as it is.
func side(seen, is string) string {
	for _, u := range units {
		value, valueErr := u.Parse(seen)
		within, rangeErr := u.ParseRange(is)
		switch {
		case valueErr != nil || rangeErr != nil:
		case value < within.Min:
			return "too little"
		default:
			return "too much"
		}
	}
	if strings.ContainsAny(seen, "0123456789") {
		return ""
	}
	return seen
}
