// Package sma is the management firmware of a node: its subnet management agent, its performance management agent,
// its congestion control agent and the traps that they raise.
//
// A node has one [Agent]. The device of each of its MAD layers offers it every MAD through [Agent.Process], ahead of
// the registered agents, and tells it of dropped packets and of links that come and go. What a Set changes in the data
// path is kept by the [fabric.Port] and nowhere else, so tables that were installed without SMPs read back the same.
//
// # Limitations
//
// The default ports of a switch and error thresholds are stored and read back, and act on nothing.
// A node keeps its settings through a power cycle. There is no queue of notices to poll, and no sampling.
//
// The package serves the models of nodes. Its names may change from one release to the next.
package sma
