package device

// table holds a device's objects by number. Most devices have two of a kind at most, and those are kept in place:
// on a large fabric nearly every pointer that is followed misses the cache.
type table[T any] struct {
	few  [2]*T
	rest []*T
	len  uint32
}

// at returns nil for a number that has no object.
func (t *table[T]) at(number uint32) *T {
	switch {
	case number < uint32(len(t.few)):
		return t.few[number]
	case number < t.len:
		return t.rest[int(number)-len(t.few)]
	}
	return nil
}

func (t *table[T]) set(number uint32, object *T) {
	t.len = max(t.len, number+1)
	if number < uint32(len(t.few)) {
		t.few[number] = object
		return
	}
	t.rest = append(t.rest, make([]*T, int(t.len)-len(t.few)-len(t.rest))...)
	t.rest[int(number)-len(t.few)] = object
}
