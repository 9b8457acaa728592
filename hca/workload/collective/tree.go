package collective

import (
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/hca/workload/job"
)

// doubleTrees is NCCL's tree algorithm. Each channel has two trees of hosts, which carry half of its share each.
// An all-reduce sums on the way up, and sends the result down. A broadcast goes from the root to the top, and down.
func (p *plan) doubleTrees() {
	parts := 2 * p.Channels
	depth := bits.Len(uint(len(p.hosts))) + p.Ranks()/len(p.hosts) - 1
	for part := range parts {
		share := p.whole().part(int64(part), int64(parts))
		chunks := p.pipelineChunks(share.size, depth)
		top, above, below := p.treeNeighbours(&p.trees[part%2], part/2)
		if p.Operation == Broadcast {
			// The root needs no copy of its own data, and gives the top the one that it lacks.
			below = slices.DeleteFunc(below, func(r job.Rank) bool { return r == p.Root })
			switch {
			case top == p.Root:
			case p.rank == p.Root:
				above, below = nil, append(below, top)
			case p.rank == top:
				above = []job.Rank{p.Root}
			}
		}
		connect := func(ranks []job.Rank) (peers []peer) {
			for _, rank := range ranks {
				peers = append(peers, p.connect(rank, part, p.rank))
			}
			return peers
		}
		switch children := connect(below); {
		case p.Operation == Broadcast:
			var from []peer
			if above != nil {
				from = []peer{{above[0], job.Channel(part)}}
			}
			p.sequences = append(p.sequences, pipeline(share, chunks, from, false, children))
		case p.rank == top:
			p.sequences = append(p.sequences, pipeline(share, chunks, children, p.reduces(), children))
		default:
			parent := connect(above)
			p.sequences = append(p.sequences, pipeline(share, chunks, children, p.reduces(), parent), pipeline(share, chunks, parent, false, children))
		}
	}
}

// treeNeighbours returns the top rank of a tree on a rail, the rank's parent unless it is that one, and its children.
// The ranks of a host hang in a chain below the one that has the rail's adapter, which alone talks to other hosts.
func (p *plan) treeNeighbours(t *tree, rail int) (top job.Rank, parent, children []job.Rank) {
	seat := p.seats[p.rank]
	top, head := p.onRail(t.top, rail), p.onRail(seat.host, rail)
	if next := p.onRail(seat.host, seat.index+1); next != head {
		children = append(children, next)
	}
	if p.rank != head {
		return top, []job.Rank{p.onRail(seat.host, seat.index+len(p.hosts[seat.host])-1)}, children
	}
	for _, host := range t.children[seat.host] {
		children = append(children, p.onRail(host, rail))
	}
	if p.rank != top {
		parent = []job.Rank{p.onRail(t.parent[seat.host], rail)}
	}
	return top, parent, children
}

// binomialTree is MPI's tree algorithm, with whole messages. Counted from the root, a rank's parent is its own number without
// the lowest bit. Data goes up from the nearest child first, and down to the farthest first.
func (p *plan) binomialTree() {
	n, data := job.Rank(p.Ranks()), p.whole()
	number := (p.rank - p.Root + n) % n
	var up, down []sequence
	for step := job.Rank(1); number&step == 0 && number+step < n; step *= 2 {
		child := p.connect((p.rank+step)%n, 0, p.rank)
		up, down = append(up, once(child.receive(data, p.reduces()))), append(down, once(child.send(data)))
	}
	if number != 0 {
		parent := peer{rank: (p.Root + number&(number-1)) % n}
		if down = append(down, once(parent.receive(data, false))); p.Operation != Broadcast {
			up = append(up, once(p.connect(parent.rank, 0, p.rank).send(data)))
		}
	}
	if slices.Reverse(down); p.Operation == Broadcast {
		up = nil
	}
	p.sequences = []sequence{inTurn(append(up, down...)...)}
}
