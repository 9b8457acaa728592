package route

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A ranking gives each cable an upper end: the one nearer to a root, or else the one of lower GUID.
// Paths that never go up after going down cannot form a credit loop (Schroeder et al., "Autonet", 1991).
type ranking struct {
	*graph
	roots   []vertex // In rising order.
	rank    []int32  // By switch: cables to the nearest root.
	order   []vertex // Every switch, each before all that lie below it.
	layered bool     // No cable joins two switches of one rank.

	// hubs has, for each component, a switch that lies below all its roots, and so has a permitted path to and from every other.
	// Only [Plan.rankConnected] sets it.
	hubs []vertex
}

func newRanking(g *graph, roots []vertex) *ranking {
	r := &ranking{graph: g, roots: roots, rank: g.distancesFrom(roots), order: g.where(anySwitch)}
	slices.SortFunc(r.order, func(a, b vertex) int { return cmp.Or(cmp.Compare(r.rank[a], r.rank[b]), cmp.Compare(a, b)) })
	r.layered = !slices.ContainsFunc(r.order, func(v vertex) bool {
		_, found := g.peerOnSameLevel(v, r.rank)
		return found
	})
	return r
}

// goesUp reports whether the way from a switch to its neighbour is upwards.
func (r *ranking) goesUp(from, to vertex) bool {
	return r.rank[to] < r.rank[from] || r.rank[to] == r.rank[from] && to < from
}

// permit notes for each arc the targets whose packets may take it, in a layered fabric. A packet may go down only towards a target
// that lies below, and up only towards one that does not.
func (r *ranking) permit(permitted []targetSet, targets []vertex) {
	below := make([]targetSet, len(r.switches))
	for i, v := range targets {
		below[v] = 1 << i
	}
	for _, v := range slices.Backward(r.order) {
		arcs, own := r.arcsOf(v), permitted[r.firstArc[v]:]
		for i, a := range arcs {
			if !r.goesUp(v, a.to) {
				own[i] = below[a.to]
				below[v] |= below[a.to]
			}
		}
		for i, a := range arcs {
			if r.goesUp(v, a.to) {
				own[i] = ^below[v]
			}
		}
	}
}

// exitsTowards yields the arcs that OpenSM's updn offers as exits towards a target, in any fabric.
//
// The search spreads out from the target, and may not go up from a switch that it came down to. A switch is searched again whenever
// one of its exits gets shorter, and then only the latest direction counts. So where a cable joins two switches of one rank, the
// result depends on the order of ports, and a path may turn upwards again. A cable between two roots counts as upwards both ways.
// In a layered fabric none of this matters, and [ranking.permit] gives the same exits sooner.
func (r *ranking) exitsTowards(target vertex) iter.Seq[int] {
	type visit struct {
		at       vertex
		cameDown bool
	}
	viaArc, shortest := filled[int32](len(r.arcs), math.MaxInt32), filled[int32](len(r.switches), math.MaxInt32)
	waiting := make([]bool, len(r.switches))
	shortest[target] = 0
	for queue := []visit{{at: target}}; len(queue) > 0; queue = queue[1:] {
		v := queue[0].at
		waiting[v] = false
		for _, a := range r.arcsOf(v) {
			up, length := r.rank[a.to] == 0 || r.goesUp(v, a.to), shortest[v]+1
			if up && queue[0].cameDown || length >= viaArc[a.reverse] {
				continue
			}
			viaArc[a.reverse], shortest[a.to] = length, min(shortest[a.to], length)
			if !waiting[a.to] {
				waiting[a.to], queue = true, append(queue, visit{a.to, !up})
			}
		}
	}
	return func(yield func(int) bool) {
		for _, a := range r.arcs {
			if length := viaArc[a.reverse]; length != math.MaxInt32 && length == shortest[a.to] && !yield(int(a.reverse)) {
				return
			}
		}
	}
}

// warnOfMissingRoutes tells of the hosts and aggregation nodes that updn cannot reach from each other.
func (p *Plan) warnOfMissingRoutes() {
	g := p.graph
	if len(p.ranking.roots) == len(g.components) {
		return // Every path can go by the one root.
	}
	var amongHosts, others [][2]vertex // Each keeps its first pair of switches.
	newSearch(g, p.ranking).eachRoute(g.where(g.hasAttachments), func(v, target vertex, exits []arc) {
		switch {
		case len(exits) > 0 || !g.hasAttachments(v):
		case g.isLeaf(v) && g.isLeaf(target):
			amongHosts = append(amongHosts, [2]vertex{v, target})[:1]
		default:
			others = append(others, [2]vertex{v, target})[:1]
		}
	})
	for _, pair := range amongHosts {
		p.warn(refuse("with these roots updn leaves some hosts without a route to each other, such as those on %v and %v",
			g.switches[pair[0]], g.switches[pair[1]]).Remedy("name fewer roots, or others"))
	}
	for _, pair := range others {
		p.warn(refuse("updn leaves some aggregation nodes without a route, as OpenSM does, such as between %v and %v",
			g.switches[pair[0]], g.switches[pair[1]]).Remedy("traffic among hosts does not need those routes"))
	}
}
