package device

// table holds a device's objects by number. Most devices have at most two of a kind, so the first two are also kept in the
// table itself. That saves following a pointer, which on a large fabric nearly always misses the cache.
type table[T any] struct {
	few [few]*T
	all *[]*T // Nil while the table is empty.
}

const few = 2

// at returns nil for a number that has no object.
func (t *table[T]) at(number uint32) *T {
	switch {
	case number < few:
		return t.few[number]
	case t.all != nil && int(number) < len(*t.all):
		return (*t.all)[number]
	}
	return nil
}

func (t *table[T]) set(number uint32, object *T) {
	if number < few {
		t.few[number] = object
	}
	if t.all == nil {
		t.all = new([]*T)
	}
	*t.all = append(*t.all, make([]*T, max(0, int(number)+1-len(*t.all)))...)
	(*t.all)[number] = object
}

// len returns the number after the highest that was ever set.
func (t *table[T]) len() uint32 {
	if t.all == nil {
		return 0
	}
	return uint32(len(*t.all))
}
