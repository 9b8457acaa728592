package job

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Schedule is a [Program] whose operations are all listed, with their dependencies. These must form no cycle.
// Once it is built, any number of jobs may share it.
type Schedule struct {
	ranks [][]vertex
	tags  map[Tag]Tag // From those that were given to small numbers.
}

type vertex struct {
	Op
	needs          int32
	onStart, onEnd []OpID // The operations that depend on this one.
}

// NewSchedule returns a schedule in which so many ranks do nothing.
func NewSchedule(ranks int) *Schedule {
	return &Schedule{ranks: make([][]vertex, ranks), tags: map[Tag]Tag{}}
}

// Add appends an operation to those of a rank, and returns its place among them. It may have any tag.
// A send with [AnyTag] fits only a receive that has it too.
func (s *Schedule) Add(rank Rank, op Op) OpID {
	if op.Kind == Send || op.Kind == Receive && op.Tag != AnyTag {
		if _, known := s.tags[op.Tag]; !known {
			s.tags[op.Tag] = Tag(len(s.tags))
		}
		op.Tag = s.tags[op.Tag]
	}
	op.ID, op.Channel = OpID(len(s.ranks[rank])), 0
	s.ranks[rank] = append(s.ranks[rank], vertex{Op: op})
	return op.ID
}

// Require keeps an operation from starting before another of its rank has ended.
func (s *Schedule) Require(rank Rank, op, on OpID) {
	ops := s.ranks[rank]
	ops[op].needs++
	ops[on].onEnd = append(ops[on].onEnd, op)
}

// RequireStart keeps an operation from starting before another of its rank has started.
func (s *Schedule) RequireStart(rank Rank, op, on OpID) {
	ops := s.ranks[rank]
	ops[op].needs++
	ops[on].onStart, ops[on].Awaited = append(ops[on].onStart, op), true
}

// Ranks is part of [Program].
func (s *Schedule) Ranks() int { return len(s.ranks) }

// Connections is part of [Program]. A schedule may receive messages in any order, so a limit on those under way could stall it.
func (s *Schedule) Connections() iter.Seq[Connection] {
	const largestBurst = 1024
	return func(yield func(Connection) bool) {
		for from, ops := range s.ranks {
			messages := map[Rank]int{}
			for i := range ops {
				if ops[i].Kind == Send {
					messages[ops[i].Peer]++
				}
			}
			for _, to := range slices.Sorted(maps.Keys(messages)) {
				if !yield(Connection{From: Rank(from), To: to, Via: Rank(from), Slots: min(messages[to], largestBurst), Unlimited: true}) {
					return
				}
			}
		}
	}
}

// Graph is part of [Program].
func (s *Schedule) Graph(rank Rank) Graph {
	return &scheduleGraph{ops: s.ranks[rank], missing: make([]int32, len(s.ranks[rank]))}
}

type scheduleGraph struct {
	ops     []vertex
	missing []int32 // How many of each operation's dependencies are not yet met.
	free    []OpID  // Those that have just become ready.
}

func (g *scheduleGraph) Begin(ready func(Op)) {
	for i := range g.ops {
		if g.missing[i] = g.ops[i].needs; g.missing[i] == 0 {
			g.free = append(g.free, OpID(i))
		}
	}
	g.meet(nil, ready)
}

func (g *scheduleGraph) Started(op OpID, ready func(Op)) { g.meet(g.ops[op].onStart, ready) }
func (g *scheduleGraph) Ended(op OpID, ready func(Op))   { g.meet(g.ops[op].onEnd, ready) }

// meet counts off a dependency of some operations. Of those that become ready together, sends go first and computations last,
// so that a computation does not hold up a message that it could overlap with.
func (g *scheduleGraph) meet(dependents []OpID, ready func(Op)) {
	for _, op := range dependents {
		if g.missing[op]--; g.missing[op] == 0 {
			g.free = append(g.free, op)
		}
	}
	slices.SortFunc(g.free, func(a, b OpID) int { return cmp.Or(cmp.Compare(g.ops[a].Kind, g.ops[b].Kind), cmp.Compare(a, b)) })
	for _, op := range g.free {
		ready(g.ops[op].Op)
	}
	g.free = g.free[:0]
}
