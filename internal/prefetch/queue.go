package prefetch

// stride is how many addresses the assembly code fetches in a row.
const stride = 8

// Queue holds addresses that are fetched a few at a time between other work. Asked for all at once,
// the processor would stand still until it had room for the last, and a run of 8,192 hosts would take 40% longer.
type Queue struct {
	addresses []uintptr
	left      int // A multiple of stride, as is share.
	share     int
}

// Fill replaces the addresses with some that are to be fetched within so many steps.
func (q *Queue) Fill(addresses []uintptr, steps int) {
	q.addresses, q.left = addresses, 0
	if steps > 0 {
		q.left = len(addresses) / stride * stride
		q.share = (q.left/stride + steps - 1) / steps * stride
	}
	fetch(addresses[:len(addresses)-q.left])
}

// Step fetches the next addresses, if any are left.
func (q *Queue) Step() {
	if q.left > 0 {
		step(q)
	}
}
