package mlx4

import "testing"

// The bytes follow struct mlx4_wqe_srq_next_seg, which the data segments come after.
func TestASharedReceiveQueueIsALinkedList(t *testing.T) {
	ring := NewSRQRing(3, 2)
	for range 2 {
		ring.Post(1, func(int) Segment { return Segment{Length: 1, Key: 2, Address: 3} })
	}
	assertBytes(t, "0000 0002 000000000000000000000000"+"00000001 00000002 0000000000000003"+"00000000 00000100", ring.peek(1)[:40])
	assertBytes(t, "00000002", ring.Read(ring.Ring().Record, 4))
	ring.Free(1)
	ring.Free(0)
	assertBytes(t, "0001", ring.peek(3)[2:4])
	assertBytes(t, "0000", ring.peek(1)[2:4])
}
