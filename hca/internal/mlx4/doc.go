// Package mlx4 holds the layouts of what the driver and the device of a ConnectX adapter share: rings and doorbell
// records in host memory, and the registers of a UAR. Fields are big-endian.
//
// The device knows a ring only as a [Ring]: a contiguous range of addresses in some [Memory], whose bytes it does not
// trust. [SendRing], [RecvRing], [SRQRing] and [CQRing] are the side of ibfab's own driver. Another driver can supply any memory
// that has the same layout.
//
// Limitations: a send WQE takes one slot, and CQEs have 32 bytes.
package mlx4
