package unit

import (
	"cmp"
	"slices"
)

// A variable has no type of its own, so its values are read in the first of these units that suits them all.
var untyped = []*Unit{Count, Time, Size, BitRate, Frequency, Probability, Ratio}

// Sort puts texts in rising order, if all are quantities of one kind, and reports whether they are.
func Sort(texts []string) bool {
	for _, u := range untyped {
		amounts := make(map[string]int64)
		isOther := func(text string) bool {
			amount, err := u.Parse(text)
			amounts[text] = amount
			return err != nil
		}
		if !slices.ContainsFunc(texts, isOther) {
			slices.SortStableFunc(texts, func(a, b string) int { return cmp.Compare(amounts[a], amounts[b]) })
			return true
		}
	}
	return false
}

// Place tells whether a quantity is below a range (-1), within it (0) or above it (+1), if they are of one kind.
func Place(quantity, within string) (place int, ok bool) {
	for _, u := range untyped {
		n, err := u.Parse(quantity)
		if err != nil {
			continue
		}
		if r, err := u.ParseRange(within); err == nil {
			return cmp.Compare(n, min(max(n, r.Min), r.Max)), true
		}
	}
	return 0, false
}
