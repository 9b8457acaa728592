// Package prefetch asks the processor to bring memory into its cache, without waiting for it.
//
// It keeps addresses as numbers and never reads through them, so one that has gone stale does no harm.
package prefetch

import "unsafe"

// Line is the size of a cache line.
const Line = 64

// Address is a place in memory.
type Address uintptr

// Of returns the address of a value.
func Of[T any](value *T) Address { return Address(unsafe.Pointer(value)) }

const batchSize = 1024

// Batch collects addresses, since one call for many is cheaper than one for each. Beyond 1,024 it forgets some.
type Batch struct {
	count     uint
	addresses [batchSize]Address
}

// Add adds the cache line of an address.
func (b *Batch) Add(a Address) {
	b.addresses[b.count%batchSize] = a
	b.count++
}

// AddTwo adds the cache line of an address, and the next.
func (b *Batch) AddTwo(a Address) {
	count := b.count
	b.addresses[count%batchSize], b.addresses[(count+1)%batchSize] = a, a+Line
	b.count = count + 2
}

// Fetch starts to load what was added, and empties the batch.
func (b *Batch) Fetch() {
	fetch(b.addresses[:min(b.count, batchSize)])
	b.count = 0
}

// Set is the cache lines that some recurring work needs. It fills two itself.
type Set struct {
	count     int
	addresses [15]Address
}

// Clear empties the set.
func (s *Set) Clear() { s.count = 0 }

// Add adds the lines of addresses, as far as the set has room.
func (s *Set) Add(addresses ...Address) { s.count += copy(s.addresses[s.count:], addresses) }

// AddSpan adds the lines from one address up to another, as far as the set has room.
func (s *Set) AddSpan(from, to Address) {
	for a := from &^ (Line - 1); a < to && s.count < len(s.addresses); a += Line {
		s.addresses[s.count] = a
		s.count++
	}
}

// Fetch starts to load the set's lines.
func (s *Set) Fetch() { fetch(s.addresses[:s.count]) }
