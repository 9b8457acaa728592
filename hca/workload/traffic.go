package workload

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ibfab/ibfab/sim"
)

// Pattern says which destinations a source sends to.
type Pattern uint8

// The patterns.
const (
	All         Pattern = iota // Each in turn, starting after itself.
	Permutation                // A random one, which no other source has.
	Shift                      // The one so many places on.
	Uniform                    // A random one for each message.
)

func (p Pattern) String() string { return [...]string{"all", "permutation", "shift", "uniform"}[p] }

// Traffic says who sends to whom. No source sends to itself.
type Traffic[Place comparable] struct {
	From, To []Place // Neither is empty or has a place twice.
	Pattern  Pattern
	Offset   int
	Messages int64 // The most that a source sends.
}

// Plan is what one source does.
type Plan struct {
	// To lists its destinations, as indices in [Traffic.To].
	To []int
	// Choose returns the place in To of a message's destination. It is called once for each, in order.
	Choose func(message int64) int
	// Burst is how many receive buffers a destination needs at most.
	Burst int64
}

// Rotating is [Plan.Choose] for a source that has connected so many QPs to each destination, one destination after another.
// The messages for a destination take its QPs in turn.
func (p Plan) Rotating(qps int) func(message int64) int {
	if qps == 1 {
		return p.Choose
	}
	turns := make([]int, len(p.To))
	return func(message int64) int {
		place := p.Choose(message)
		turn := turns[place]
		turns[place] = (turn + 1) % qps
		return place*qps + turn
	}
}

// Check returns why the traffic cannot be sent, or nil.
func (t *Traffic[Place]) Check() *ConflictError {
	sends := len(t.From) > 1 || len(t.To) > 1 || t.From[0] != t.To[0]
	if t.Pattern == Shift {
		sends = false
		for i, from := range t.From {
			sends = sends || t.To[t.shifted(i)] != from
		}
	}
	switch {
	case !sends && t.Pattern == Shift:
		return &ConflictError{"offset", "every source would send to itself", "choose another offset, or other destinations"}
	case !sends:
		return &ConflictError{"to", "the only destination is the source itself", "select another"}
	case t.Pattern == Permutation && len(t.From) > len(t.To):
		return &ConflictError{
			"pattern", fmt.Sprintf("a permutation cannot give %d sources each their own of %d destinations", len(t.From), len(t.To)),
			"select more destinations, or use the pattern uniform",
		}
	}
	return nil
}

func (t *Traffic[Place]) shifted(source int) int { return (source + t.Offset) % len(t.To) }

// Flows returns about how many pairs of a source and a destination there are.
func (t *Traffic[Place]) Flows() int64 {
	if t.Pattern == Permutation || t.Pattern == Shift {
		return int64(len(t.From))
	}
	return int64(len(t.From)) * min(int64(len(t.To)), t.Messages)
}

// Plans yields each source that has a destination. Only those that it will send to are listed, so that a few messages
// across a large fabric need few QPs.
func (t *Traffic[Place]) Plans(random *sim.Rand) iter.Seq2[Place, Plan] {
	return func(yield func(Place, Plan) bool) {
		places := make(map[Place]int, len(t.To))
		for i, to := range t.To {
			places[to] = i
		}
		var permuted []int
		if t.Pattern == Permutation {
			permuted = t.derange(random)
		}
		for i, from := range t.From {
			others := others{count: len(t.To), first: i}
			if own, listed := places[from]; listed {
				others.first, others.skipped = own+1, 1
			}
			var plan Plan
			switch {
			case others.len() == 0, t.Pattern == Shift && t.To[t.shifted(i)] == from:
				continue
			case t.Pattern == Shift:
				plan = t.inTurn([]int{t.shifted(i)})
			case t.Pattern == Permutation:
				plan = t.inTurn(permuted[i : i+1])
			case t.Pattern == All:
				plan = t.inTurn(others.list(t.Messages))
			default:
				plan = t.atRandom(others, sim.NewRand(sim.Seed(random.Uint64())))
			}
			if !yield(from, plan) {
				return
			}
		}
	}
}

// others is the destinations of one source, from the first and round, without the source itself.
type others struct {
	count, first, skipped int
}

func (o others) len() int     { return o.count - o.skipped }
func (o others) at(i int) int { return (o.first + i) % o.count }

func (o others) list(most int64) []int {
	list := make([]int, min(int64(o.len()), most))
	for i := range list {
		list[i] = o.at(i)
	}
	return list
}

// derange returns a random order of the destinations in which no source meets itself.
// At least one in three orders is such, so trying again costs little and favours none.
func (t *Traffic[Place]) derange(random *sim.Rand) []int {
	order := others{count: len(t.To)}.list(int64(len(t.To)))
	for placed := 0; placed < len(t.From); {
		pick := placed + int(random.Below(uint64(len(order)-placed)))
		order[placed], order[pick] = order[pick], order[placed]
		if placed++; t.To[order[placed-1]] == t.From[placed-1] {
			placed = 0
		}
	}
	return order
}

func (t *Traffic[Place]) inTurn(to []int) Plan {
	turns := int64(len(to))
	return Plan{To: to, Burst: t.burst(turns), Choose: func(message int64) int { return int(message % turns) }}
}

// burst shares the buffers that one flow would get among a source's flows, but leaves each enough for a run of luck.
func (t *Traffic[Place]) burst(flows int64) int64 {
	const least = 32
	return min(t.Messages, max(least, UsualReceives/flows))
}

func (t *Traffic[Place]) atRandom(o others, random *sim.Rand) Plan {
	draw := func(int64) int { return int(random.Below(uint64(o.len()))) }
	if t.Messages >= int64(o.len()) {
		return Plan{To: o.list(t.Messages), Burst: t.burst(int64(o.len())), Choose: draw}
	}
	drawn := make([]int, t.Messages)
	for i := range drawn {
		drawn[i] = o.at(draw(0))
	}
	to := slices.Compact(slices.Sorted(slices.Values(drawn)))
	return Plan{To: to, Burst: t.burst(int64(len(to))), Choose: func(message int64) int {
		place, _ := slices.BinarySearch(to, drawn[message])
		return place
	}}
}
