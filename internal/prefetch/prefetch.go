// Package prefetch brings memory into the processor's cache before it is needed.
//
// Its loads are ordinary ones. In a short loop the processor has dozens of them under way at once, where code that
// needs each value would wait for one after another.
package prefetch

import "unsafe"

// Line is the size of a cache line.
const Line = 64

// Sum is made of the bytes that were loaded, and means nothing. A caller passes it on to be stored, or the compiler would drop the loads.
type Sum uint

// One loads the first cache line of a value.
func One[T any](value *T) Sum { return Sum(*(*byte)(unsafe.Pointer(value))) }

// Two loads the first two cache lines of a value, as far as it reaches.
func Two[T any](value *T) Sum {
	first := unsafe.Pointer(value)
	return Sum(*(*byte)(first)) + Sum(*(*byte)(unsafe.Add(first, min(Line, unsafe.Sizeof(*value)-1))))
}

// Three loads the first three.
func Three[T any](value *T) Sum {
	first := unsafe.Pointer(value)
	return Sum(*(*byte)(first)) + Sum(*(*byte)(unsafe.Add(first, min(Line, unsafe.Sizeof(*value)-1)))) +
		Sum(*(*byte)(unsafe.Add(first, min(2*Line, unsafe.Sizeof(*value)-1))))
}

// IfAny is [One] for a pointer that may be nil.
func IfAny[T any](value *T) Sum {
	if value == nil {
		return 0
	}
	return One(value)
}

// At loads an element of a slice, if there is one at the index.
func At[T any](values []T, index int) Sum {
	if uint(index) >= uint(len(values)) {
		return 0
	}
	return One(&values[index])
}

// Soon asks for the first three cache lines of a value, and does not wait for them.
func Soon[T any](value *T) { fetch(uintptr(unsafe.Pointer(value))) }

// Receiver is [Soon] for what a method value is bound to, or for the first thing that a closure has captured.
// F is a function type. If the function has neither, some other address is asked for, which does no harm.
func Receiver[F any](variable *F) {
	if closure := *(**[2]uintptr)(unsafe.Pointer(variable)); closure != nil {
		fetch(closure[1])
	}
}
