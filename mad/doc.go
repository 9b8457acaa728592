// Package mad is a port's management datagram layer, behaving as Linux's does.
//
// A [Layer] sits on the [Device] of a CA's port or of a switch's port 0. An [Agent] registers with it for the requests
// that it serves, and sends through it. The layer matches responses to requests, retries, segments and joins large
// messages by RMPP, follows directed routes and shows its traffic to any [Snooper].
//
// # Callbacks
//
// Callbacks run on the layer's node, at once. A *[wire.MAD] that they are given is borrowed until they return and must
// not be changed; a *[rmpp.Message] may be kept. A callback may call any method of the layer, its agents and their
// sends, other than those meant for the device. Sending never calls an agent back before it returns, even for an SMP
// that does not leave the node, so a client may send from a callback without end. [Send.Cancel] and
// [Agent.Unregister] do report the sends that they end before they return.
//
// # Limitations
//
// There are only QP0 and QP1, so nothing is redirected. Omni-Path's MADs are not modelled.
// A failed completion ends its own send and flushes no other.
package mad
