//go:build !amd64 && !arm64

package prefetch

func fetch([]uintptr) {}

func step(q *Queue) { q.left -= min(q.share, q.left) }
