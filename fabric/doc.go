// Package fabric models what lies between the nodes of an InfiniBand subnet: ports, links, credits for each
// virtual lane, lane arbitration, port states and counters. It also injects faults, and tells observers what happens.
//
// A program that runs a testbed needs [Fabric], for faults, links and observers, and reads a [Port] or an event's
// [Packet]. Methods of [Fabric] are for the director alone.
//
// The rest is for a node's model, such as an HCA or a switch. It attaches [Hooks] to its [Node] and exchanges pooled
// packets with its ports. Methods of [Node], [Port] and [Packet] are for that model, and for the director at a stop.
// These names may change from one release to the next.
//
// A packet is queued by [Port.Send] or [Port.Forward], and leaves by Port.transmit (send.go). At the far end,
// Fabric.onArrival (receive.go) gives it to a switch's [Relay] or to [Hooks.Arrive]. The fabric makes no forwarding decision.
//
// Not modelled: flow-control packets take no time on the wire and are never lost; links train in a fixed time.
package fabric
