// Package sm is a subnet manager with its subnet administrator (SA). It is a client of the MAD layer of one port, on a CA
// or a switch, and knows of the fabric only what SMPs tell it.
//
// # Sweeps
//
// A sweep walks the fabric outwards by directed routes. It reads the ports of each switch that is new or reports a change, and
// probes the links that it does not know. It then has package route plan the subnet, which after a failure keeps the routes that
// are still shortest. It writes the blocks of tables that differ from the plan, and takes ports from Init to Armed to Active.
// Where nothing has changed, a sweep costs one SMP for each switch. Sweeps run at the start, on traps 128 and 144, when the
// partitions change, and at an interval. Since traps are rate-limited, more follow a trap 128 at growing intervals, until the
// switch may send another.
//
// A node that leaves an SMP unanswered through all its retries, or refuses one, in two sweeps running is left out and routed
// around. Each periodic sweep tries it again.
//
// # The SA
//
// The SA serves one request at a time, from a queue. It answers from what the last sweep found, and shows a requester only the
// ports that share a partition with it.
//
// It keeps multicast groups, by package group, and services. After joins and leaves the manager writes the multicast tables that
// have changed, at most once a millisecond. Every new plan gives the groups new trees.
//
// # Limitations
//
// The manager is always the master: it answers SMInfo, but does not look for other managers or hand over. It sets no M_Key.
// There are no alias GUIDs. Planning takes no simulated time.
// Nodes more than 63 cables away are out of reach of directed routes.
package sm
