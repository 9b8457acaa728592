package wire

import "fmt"

// MTU is the code of a largest payload.
type MTU uint8

// The MTUs.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Bytes returns the size of a valid MTU.
func (m MTU) Bytes() int { return 128 << m }

// Valid reports whether the code stands for a size.
func (m MTU) Valid() bool { return m >= MTU256 && m <= MTU4096 }

// MTUOf returns the MTU of so many bytes.
func MTUOf(size int) (MTU, error) {
	for mtu := MTU256; mtu.Valid(); mtu++ {
		if mtu.Bytes() == size {
			return mtu, nil
		}
	}
	return 0, fmt.Errorf("no MTU has %d bytes; use 256, 512, 1024, 2048 or 4096", size)
}
