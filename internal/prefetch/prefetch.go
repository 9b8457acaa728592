// Package prefetch asks the processor to bring memory into its cache, without waiting for it.
//
// It keeps addresses as numbers and never reads through them, so one that has gone stale does no harm.
package prefetch

import "unsafe"

// Line is the size of a cache line.
const Line = 64

// Of returns the address of a value.
func Of[T any](value *T) uintptr { return uintptr(unsafe.Pointer(value)) }

// At returns the address that an element of a slice has, or would have if the index were in range.
func At[T any](values []T, index uint32) uintptr {
	first := unsafe.SliceData(values)
	return uintptr(unsafe.Pointer(first)) + uintptr(index)*unsafe.Sizeof(*first)
}

// Beside returns the address of the element that is so many places after one in an array.
func Beside[T any](value *T, places int) uintptr {
	return Of(value) + uintptr(places)*unsafe.Sizeof(*value)
}

// OfFunc returns the address of what a call through a variable of a function type reads first.
func OfFunc[F any](variable *F) uintptr { return *(*uintptr)(unsafe.Pointer(variable)) }

// OfReceiver returns the address that a method value is bound to, or the first that a closure has captured. The function must not be nil.
// It reads the memory at [OfFunc].
func OfReceiver[F any](variable *F) uintptr { return (*(**[2]uintptr)(unsafe.Pointer(variable)))[1] }

// OfInterface returns the address of the value that a variable of an interface type points to.
func OfInterface[I any](variable *I) uintptr { return (*[2]uintptr)(unsafe.Pointer(variable))[1] }

// Now asks for three cache lines in a row at once, for a caller that will soon need them.
func Now(first uintptr) {
	lines := [...]uintptr{first, first + Line, first + 2*Line}
	fetch(lines[:])
}
