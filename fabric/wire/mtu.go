package wire

import "fmt"

// MTUOf returns the MTU of so many bytes.
func MTUOf(size int) (MTU, error) {
	for mtu := MTU256; mtu <= MTU4096; mtu++ {
		if mtu.Bytes() == size {
			return mtu, nil
		}
	}
	return 0, fmt.Errorf("no MTU has %d bytes; use 256, 512, 1024, 2048 or 4096", size)
}
