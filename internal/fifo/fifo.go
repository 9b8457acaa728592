// Package fifo is a queue that grows as needed and then allocates no more.
package fifo

import "github.com/ibfab/ibfab/internal/prefetch"

// Queue holds values in the order they came. The zero value is empty.
// A pointer to a value is good until the next [Queue.Push].
type Queue[T any] struct {
	ring         []T // Its length is a power of two.
	front, count uint32
}

// Len returns how many values are queued.
func (q *Queue[T]) Len() int { return int(q.count) }

// At returns the value that has i others before it.
func (q *Queue[T]) At(i int) *T { return &q.ring[(int(q.front)+i)&(len(q.ring)-1)] }

// Address returns the address of [Queue.At], for prefetching. The value need not have been pushed yet.
func (q *Queue[T]) Address(i int) uintptr {
	if len(q.ring) == 0 {
		return prefetch.Of(q)
	}
	return prefetch.Of(q.At(i))
}

// Push makes room for one more value and returns its place. That may hold an old value, so the caller writes all of it.
func (q *Queue[T]) Push() *T {
	if q.Len() == len(q.ring) {
		grown := make([]T, max(1, 2*len(q.ring)))
		copy(grown[copy(grown, q.ring[q.front:]):], q.ring[:q.front])
		q.ring, q.front = grown, 0
	}
	q.count++
	return q.At(q.Len() - 1)
}

// Pop removes the oldest value.
func (q *Queue[T]) Pop() *T {
	oldest := q.At(0)
	q.front = (q.front + 1) & uint32(len(q.ring)-1)
	q.Truncate(q.Len() - 1)
	return oldest
}

// Add is [Queue.Push] for a value that is at hand.
func (q *Queue[T]) Add(value T) { *q.Push() = value }

// Take is [Queue.Pop] for values that hold pointers: the queue keeps no reference to the one that it returns.
func (q *Queue[T]) Take() (oldest T) {
	place := q.Pop()
	oldest, *place = *place, oldest
	return oldest
}

// Truncate removes all but the oldest n values.
func (q *Queue[T]) Truncate(n int) {
	if q.count = uint32(n); n == 0 {
		q.front = 0 // A queue that is mostly short then stays in a few cache lines.
	}
}
