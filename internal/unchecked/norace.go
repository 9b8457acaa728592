//go:build !race

package unchecked

const tested = false
