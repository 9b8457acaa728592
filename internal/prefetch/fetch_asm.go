//go:build amd64 || arm64

package prefetch

//go:noescape
func fetch(addresses []uintptr)

//go:noescape
func step(q *Queue)
