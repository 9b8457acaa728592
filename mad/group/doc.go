// Package group keeps track of who belongs to which multicast group, at both ends of the exchange.
//
// A [Table] is the subnet administrator's side. It judges joins, leaves and queries as OpenSM 3.3.23 does, and has no I/O and
// no clock, so that the built-in SA and instant bring-up can both use it.
//
// A [Member] is a port's side. It behaves as Linux's IPoIB does: it tries again after a failure, and joins anew whenever the SA
// may have forgotten it.
//
// Limitations: there are no alias GUIDs, and no two groups share an MLID. Package route plans the trees. The names in this package
// may change from one release to the next.
package group
