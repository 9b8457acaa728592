package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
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

// upDownSearch finds the exits that OpenSM's updn offers towards one target, in any fabric.
//
// The search spreads out from the target, and may not go up from a switch that it came down to. A switch is searched again whenever
// one of its exits gets shorter, and then only the latest direction counts. So where a cable joins two switches of one rank, the
// result depends on the order of ports, and a path may turn upwards again. A cable between two roots counts as upwards both ways.
// In a layered fabric none of this matters, and [ranking.permit] leads to the same exits sooner.
type upDownSearch struct {
	*ranking
	backBy   []int32 // By arc: the length of the path to the target that begins by coming back over that cable.
	shortest []int32 // By switch.
	waiting  []bool  // By switch: it is in the queue.
	queue    []visit
}

type visit struct {
	at       vertex
	cameDown bool
}

const noPath = math.MaxInt32

func newUpDownSearch(r *ranking) *upDownSearch {
	return &upDownSearch{
		ranking: r, backBy: filled[int32](len(r.arcs), noPath), shortest: make([]int32, r.size()), waiting: make([]bool, r.size()),
	}
}

// run adds a target's bit to the arcs that begin a shortest path to it.
func (s *upDownSearch) run(target vertex, bit targetSet, leadsTo []targetSet) {
	for v := range s.shortest {
		s.shortest[v] = noPath
	}
	s.shortest[target], s.queue = 0, append(s.queue[:0], visit{at: target})
	for next := 0; next < len(s.queue); next++ { //nolint:intrange // The queue grows meanwhile.
		s.expand(s.queue[next])
	}
	for i, a := range s.arcs {
		if length := s.backBy[i]; length != noPath && length == s.shortest[a.to] {
			leadsTo[a.reverse] |= bit
		}
		s.backBy[i] = noPath
	}
}

func (s *upDownSearch) expand(from visit) {
	s.waiting[from.at] = false
	backBy, length := s.backBy[s.firstArc[from.at]:], s.shortest[from.at]+1
	for i, a := range s.arcsOf(from.at) {
		if length >= backBy[i] {
			continue
		}
		up := s.rank[a.to] == 0 || s.goesUp(from.at, a.to)
		if up && from.cameDown {
			continue
		}
		backBy[i], s.shortest[a.to] = length, min(s.shortest[a.to], length)
		if !s.waiting[a.to] {
			s.waiting[a.to], s.queue = true, append(s.queue, visit{a.to, !up})
		}
	}
}

// warnOfMissingRoutes tells of the hosts and aggregation nodes that updn cannot reach from each other.
func (p *Plan) warnOfMissingRoutes() {
	g := p.graph
	if len(p.ranking.roots) == len(g.components) {
		return // Every path can go by the one root.
	}
	var amongHosts, others []*topo.Node // Each is the first such pair of switches, or nil.
	newSearch(g, p.ranking).eachRoute(g.where(g.hasAttachments), func(v, target vertex, exits []arc) {
		example := &others
		if g.isLeaf(v) && g.isLeaf(target) {
			example = &amongHosts
		}
		if len(exits) == 0 && g.hasAttachments(v) && *example == nil {
			*example = []*topo.Node{g.switches[v], g.switches[target]}
		}
	})
	if amongHosts != nil {
		p.warn(refuse("with these roots updn leaves some hosts without a route to each other, such as those on %v and %v",
			amongHosts[0], amongHosts[1]).Remedy("name fewer roots, or others"))
	}
	if others != nil {
		p.warn(refuse("updn leaves some aggregation nodes without a route, as OpenSM does, such as between %v and %v",
			others[0], others[1]).Remedy("traffic among hosts does not need those routes"))
	}
}
