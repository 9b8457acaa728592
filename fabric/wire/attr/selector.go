package attr

// Choose returns the highest value up to most that compares with asked as the selector says, or -1.
// Rates are given by their [PathRate.Rank].
func (s Selector) Choose(most, asked int) int {
	switch {
	case s == Best, s == GreaterThan && most > asked:
		return most
	case s == LessThan:
		return min(most, asked-1)
	case s == Exactly && most >= asked:
		return asked
	}
	return -1
}

// Admits reports whether a value compares with asked as the selector says.
func (s Selector) Admits(value, asked int) bool { return s.Choose(value, asked) == value }
