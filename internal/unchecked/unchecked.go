// Package unchecked indexes slices without testing the index. Those tests were a twentieth of the instructions of a hop.
//
// It is only for indexes that the simulator has made itself and that no input can affect, such as that of a port.
// A build with the race detector does test them.
package unchecked

import "unsafe"

// At returns a pointer to an element that the slice is known to have.
func At[T any](values []T, index uint32) *T {
	if tested {
		return &values[index]
	}
	first := unsafe.SliceData(values)
	return (*T)(unsafe.Add(unsafe.Pointer(first), uintptr(index)*unsafe.Sizeof(*first)))
}
