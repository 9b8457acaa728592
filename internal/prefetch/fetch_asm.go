//go:build amd64 || arm64

package prefetch

// fetch asks for three cache lines in a row. The address need not be mapped.
func fetch(first uintptr)
