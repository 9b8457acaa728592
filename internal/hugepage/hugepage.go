// Package hugepage makes slices for large tables that are read at random.
//
// With ordinary pages, nearly every such read also misses the processor's cache of address translations.
package hugepage

import "unsafe"

const pageSize = 2 << 20

// Make returns a slice of zeros, on huge pages if it is large and the system has them.
func Make[T any](length int) []T {
	var element T
	size := int(unsafe.Sizeof(element))
	if length*size < pageSize/2 {
		return make([]T, length)
	}
	// Only whole, aligned pages can be huge.
	roomy := make([]T, length+2*pageSize/size)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(roomy))), len(roomy)*size)
	skip := int(-uintptr(unsafe.Pointer(&bytes[0])) % pageSize)
	advise(bytes[skip : skip+(len(bytes)-skip)/pageSize*pageSize])
	first := (skip + size - 1) / size
	return roomy[first : first+length : first+length]
}
