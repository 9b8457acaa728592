package device

import "github.com/ibfab/ibfab/internal/prefetch"

// table holds a device's objects by number.
type table[T any] []*T

// at returns nil for a number that has no object.
func (t table[T]) at(number uint32) *T {
	if int(number) < len(t) {
		return t[number]
	}
	return nil
}

// address returns where [table.at] looks, for prefetching.
func (t table[T]) address(number uint32) uintptr { return prefetch.At(t, number) }

func (t *table[T]) set(number uint32, object *T) {
	for int(number) >= len(*t) {
		*t = append(*t, nil)
	}
	(*t)[number] = object
}

// len returns the number after the highest that was ever set.
func (t table[T]) len() uint32 { return uint32(len(t)) }
