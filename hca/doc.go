// Package hca models a ConnectX host channel adapter and its driver.
//
// [HCA.MAD] gives the MAD layer of a port, and [HCA.Open] the verbs, whose names follow libibverbs. Either way the
// driver writes work queue elements into a ring in mlx4's layout and then rings a doorbell or pushes the element by
// BlueFlame. The device fetches what it lacks over PCIe, runs the transport, and writes completions into another ring.
// Latency and throughput come out of those steps and the few physical parameters of an [Adapter].
//
// Nothing here blocks. A call acts at its node's present time, and keeps its [Context] busy for as long as it would
// take, so that what the caller does next happens that much later. To wait, use [CQ.Spin], [CQ.Arm] or [MR.Spin].
// Methods are for callbacks on the adapter's own node, and for the director at a stop.
//
// Limitations: there are no XRC, memory windows, alternate paths or SQD state. Every adapter uses the mlx4 layouts.
package hca
