// Package mlx4 holds what the driver and the silicon of a ConnectX adapter share: the rings in host memory, the
// layouts of their entries, and the registers of a UAR. Fields are big-endian.
//
// A processor or a DMA engine is modelled by a clock that may run ahead of its node's. So each store to a ring carries
// the time at which it lands, and the reader does not see the entry before then.
//
// Limitations: a send WQE takes one slot, CQEs have 32 bytes, and there are no shared receive queues.
package mlx4
