package fabric

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

const maxThreads = 1024

func newEngine(topology *topo.Topology, lookahead sim.Duration, threads int) *sim.Engine {
	if threads == 0 {
		return sim.NewEngine(topology.Len(), lookahead)
	}
	return sim.NewWindowedEngine(split(topology, min(threads, maxThreads)), lookahead)
}

// split gives each node to a worker, so that workers have about equal work and few links run between them. End nodes are
// sorted by their switch and cut into equal parts. Then, from the edge inwards, each switch goes to the worker that has
// most of its neighbours further out.
// Any split gives the same results.
func split(topology *topo.Topology, parts int) []uint16 {
	partOf := make([]uint16, topology.Len())
	if parts == 1 {
		return partOf
	}
	tier := endNodesBySwitch(topology)
	depth := make([]int, topology.Len()) // From 1 at the end nodes; 0 until a node is reached.
	for place, node := range tier {
		partOf[node], depth[node] = uint16(place*parts/len(tier)), 1
	}
	for len(tier) > 0 {
		tier = nextTier(topology, tier, depth)
		load := make([]int, parts)
		for _, node := range tier {
			votes := make([]int, parts)
			for _, peer := range topology.Node(node).Peers() {
				if depth[peer.Node] == depth[node]-1 {
					votes[partOf[peer.Node]]++
				}
			}
			best := mostVoted(votes, load)
			partOf[node] = uint16(best)
			load[best]++
		}
	}
	return partOf
}

func endNodesBySwitch(topology *topo.Topology) (nodes []topo.NodeIndex) {
	uplink := make([]topo.NodeIndex, topology.Len())
	for node := range topology.Nodes() {
		if end, cabled := node.UsualPort(); cabled && node.Type() != wire.Switch {
			peer, _ := node.Peer(end.Port)
			nodes, uplink[node.Index()] = append(nodes, node.Index()), peer.Node
		}
	}
	slices.SortStableFunc(nodes, func(a, b topo.NodeIndex) int { return cmp.Compare(uplink[a], uplink[b]) })
	return nodes
}

// nextTier returns the neighbours of a tier that have no depth yet, and gives them one.
func nextTier(topology *topo.Topology, tier []topo.NodeIndex, depth []int) (next []topo.NodeIndex) {
	for _, node := range tier {
		for _, peer := range topology.Node(node).Peers() {
			if depth[peer.Node] == 0 {
				next, depth[peer.Node] = append(next, peer.Node), depth[node]+1
			}
		}
	}
	return next
}

// mostVoted breaks a tie in favour of the part with the least load.
func mostVoted(votes, load []int) (best int) {
	for part := range votes {
		if votes[part] > votes[best] || votes[part] == votes[best] && load[part] < load[best] {
			best = part
		}
	}
	return best
}
