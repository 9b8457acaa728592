// Package fabric models what lies between the nodes of an InfiniBand subnet: ports, links, credits for each
// virtual lane, lane arbitration, port states and counters. It also injects faults, and tells observers what happens.
//
// A node's model, such as an HCA or a switch, attaches [Hooks] to its [Node] and exchanges pooled packets with its
// ports. Methods of [Node], [Port] and [Packet] are for that model, and for the director at a stop. Methods of
// [Fabric] are for the director alone.
//
// Not modelled: flow-control packets take no time on the wire and are never lost; links train in a fixed time;
// multicast, congestion control and adaptive routing do not exist.
package fabric
