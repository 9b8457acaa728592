package sim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const testLookahead = 66 * Nanosecond

// engines returns one of each kind.
func engines(nodes int) map[string]*Engine {
	return map[string]*Engine{
		"reference":   NewEngine(nodes, testLookahead),
		"windows":     NewWindowedEngine(dealOut(nodes, 1), testLookahead),
		"two threads": NewWindowedEngine(dealOut(nodes, 2), testLookahead),
	}
}

func dealOut(nodes, workers int) []uint16 {
	workerOf := make([]uint16, nodes)
	for id := range workerOf {
		workerOf[id] = uint16(id % workers)
	}
	return workerOf
}

func TestOrderIsTimeKindPortAndThenCounter(t *testing.T) {
	for name, e := range engines(2) {
		var order []uint32
		note := func(event Event) { order = append(order, event.Arg()) }
		n := e.Node(1)
		late, early := n.NewAction(3, note), e.NewAction(1, note)
		n.NewTimer(func() { order = append(order, 6) }).StartAt(10)
		n.Schedule(11, early, 0, 7)
		n.Schedule(10, late, 0, 5)
		n.Schedule(10, early, 2, 3)
		n.Schedule(10, early, 2, 4)
		n.Schedule(10, early, 1, 2)
		n.Schedule(9, late, 9, 0)
		e.At(10, func() { order = append(order, 1) })
		e.Run(Never)
		assert.Equal(t, []uint32{0, 1, 2, 3, 4, 5, 6, 7}, order, name)
	}
}

func TestTimerFiresOnceAtItsLastDeadline(t *testing.T) {
	for name, e := range engines(1) {
		var fired []Time
		n := e.Node(0)
		putOff := n.NewTimer(func() { fired = append(fired, n.Now()) })
		broughtForward := n.NewTimer(func() { fired = append(fired, n.Now()) })
		cancelled := n.NewTimer(func() { fired = append(fired, n.Now()) })
		putOff.Start(Second)
		putOff.Start(Hour)
		broughtForward.Start(Hour)
		broughtForward.Start(Millisecond)
		cancelled.Start(Second + 1)
		n.Schedule(Time(Second), n.NewAction(0, func(Event) { cancelled.Stop() }), 0, 0)
		e.Run(Never)
		assert.Equal(t, []Time{Time(Millisecond), Time(Hour)}, fired, name)
	}
}

func TestIdleIgnoresTimersAndStops(t *testing.T) {
	for name, e := range engines(2) {
		n := e.Node(1)
		n.NewTimer(func() {}).Start(Hour)
		n.RequestStop(Second, e.Halt)
		assert.True(t, e.Idle(), name)
		n.Schedule(Time(Millisecond), n.NewAction(0, func(Event) {}), 0, 0)
		assert.False(t, e.Idle(), name)
		assert.LessOrEqual(t, e.Next(), Time(Millisecond), name)
		e.Run(Never)
		assert.True(t, e.Idle(), name)
		assert.Equal(t, Time(Second), n.Now(), name)
	}
}

func send(from *Node, to NodeID, at Time, action Action, port uint8, arg uint32) {
	address := from.AddressOf(to, port)
	if e := action.At(address, at, arg); !from.TrySend(address, e) {
		from.Send(e)
	}
}

func TestReachingAnotherNodeTooSoonIsABrokenInvariant(t *testing.T) {
	const nodes = 1000 // Enough for a window to be shared among threads.
	for name, e := range engines(nodes) {
		var hasty Action
		hasty = e.NewAction(0, func(event Event) {
			if event.Node() == 1 {
				send(e.Node(1), 0, event.At().Add(testLookahead-1), hasty, 0, 0)
			}
		})
		for id := range NodeID(nodes) {
			e.Node(id).Schedule(0, hasty, 0, 0)
		}
		assert.PanicsWithError(t, "broken invariant: node 1 reached node 0 at 65.999ns, within the lookahead of 66ns",
			func() { e.Run(Never) }, name)
	}
}

// gossip is a model whose nodes do everything that nodes can, at random, and hash what befalls them.
type gossip struct {
	engine    *Engine
	hear, own Action
	nodes     []gossiper
	stops     []string
}

type gossiper struct {
	rand    *Rand
	timer   *Timer
	history uint64
	left    int
}

func runGossip(e *Engine, seed Seed, budget int) (histories []uint64, stops []string) {
	g := &gossip{engine: e, nodes: make([]gossiper, len(e.nodes))}
	act := func(event Event) { g.act(event.Node(), uint64(event.Arg())) }
	g.hear, g.own = e.NewAction(0, act), e.NewAction(1, act)
	for id := range NodeID(len(g.nodes)) {
		g.nodes[id] = gossiper{rand: NewRand(seed, fmt.Sprint(id)), left: 60, timer: e.Node(id).NewTimer(func() { g.act(id, 1) })}
		e.Node(id).Schedule(Time(id), g.own, 0, 0)
	}
	for done := false; !done; {
		done = e.Advance(Never, budget)
	}
	for _, n := range g.nodes {
		histories = append(histories, n.history)
	}
	return histories, g.stops
}

func (g *gossip) act(id NodeID, cause uint64) {
	n, state := g.engine.Node(id), &g.nodes[id]
	state.history = (state.history*31+uint64(n.Now()))*31 + cause
	for i := 0; i < 2 && state.left > 0; i++ {
		state.left--
		scales := []Duration{0, 1, 10 * Nanosecond, 10 * Nanosecond, 100 * Nanosecond, 20 * Microsecond, Second}
		delay := scales[state.rand.Below(uint64(len(scales)))] * Duration(state.rand.Below(5))
		switch choice := state.rand.Below(100); {
		case choice < 45:
			port := uint8(state.rand.Below(3))
			to := (id + 1 + NodeID(port)) % NodeID(len(g.nodes))
			send(n, to, n.Now().Add(testLookahead+delay), g.hear, port, uint32(state.history))
		case choice < 75:
			n.Schedule(n.Now().Add(delay), g.own, uint8(choice%2), uint32(choice))
		case choice < 92:
			state.timer.Start(delay)
		case choice < 99:
			state.timer.Stop()
		default:
			n.RequestStop(StopNotice+delay, func() {
				other := (id + 7) % NodeID(len(g.nodes))
				g.stops = append(g.stops, fmt.Sprint(g.engine.Now(), id, g.nodes[other].history, g.engine.Idle()))
				g.act(other, 2)
			})
		}
	}
}

func TestWindowsAndThreadsGiveTheReferenceEnginesRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SampledFrom([]int{1, 4, 30, 500}).Draw(t, "nodes")
		seed := Seed(rapid.Uint64().Draw(t, "seed"))
		reference := NewEngine(nodes, testLookahead)
		histories, stops := runGossip(reference, seed, 1<<30)

		windowed := NewWindowedEngine(dealOut(nodes, rapid.IntRange(1, 5).Draw(t, "threads")), testLookahead)
		gotHistories, gotStops := runGossip(windowed, seed, rapid.IntRange(1, 5000).Draw(t, "budget"))
		require.Equal(t, histories, gotHistories)
		require.Equal(t, stops, gotStops)
		require.Equal(t, reference.Events(), windowed.Events())
	})
}

// ticker keeps one event pending for each node of an engine.
func ticker(e *Engine) {
	var tick Action
	tick = e.NewAction(0, func(event Event) {
		next := (event.Node() + 1) % NodeID(len(e.nodes))
		send(e.Node(event.Node()), next, event.At().Add(testLookahead+Duration(next%7)*Nanosecond), tick, 0, 0)
	})
	for id := range NodeID(len(e.nodes)) {
		send(e.Node(id), id, Time(testLookahead), tick, 1, 0)
	}
}

func TestEventsAllocateNothing(t *testing.T) {
	for _, name := range []string{"reference", "windows"} {
		e := engines(100)[name]
		ticker(e)
		e.Advance(Never, 100_000)
		assert.Zero(t, testing.AllocsPerRun(10, func() { e.Advance(Never, 10_000) }), name)
	}
}

func BenchmarkEvent(b *testing.B) {
	for _, nodes := range []int{1, 4096} {
		for _, name := range []string{"reference", "windows"} {
			b.Run(fmt.Sprintf("%s/%d nodes", name, nodes), func(b *testing.B) {
				e := engines(nodes)[name]
				ticker(e)
				for b.Loop() {
					e.Advance(Never, 10_000)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(e.Events()), "ns/event")
			})
		}
	}
}

func TestStoppedTimersDoNotPileUp(t *testing.T) {
	engine := NewEngine(1, Nanosecond)
	node, fired := engine.Node(0), 0
	node.NewTimer(func() { fired++ }).Start(Second)
	for range 100_000 {
		timer := node.NewTimer(func() { t.Error("a stopped timer has fired") })
		timer.Start(Hour)
		timer.Stop()
	}
	assert.Less(t, len(engine.workers[0].timers.entries), 2000)
	engine.Run(Never)
	assert.Equal(t, 1, fired)
	assert.Equal(t, Time(Second), engine.Now(), "a stopped timer does not make the run last")
}

// The wheel is a circle, so a bucket that is in use also stands for a time one turn later.
func TestAnEventOneTurnOfTheWheelAheadWaitsForItsTime(t *testing.T) {
	const soon, between, turn = Time(Microsecond), Time(10 * Microsecond), wheelSize << 16
	for name, e := range engines(2) {
		var times []Time
		n := e.Node(0)
		note := n.NewAction(1, func(event Event) { times = append(times, event.At()) })
		n.Schedule(0, n.NewAction(1, func(Event) {
			for _, at := range []Time{soon, soon + turn, between} {
				n.Schedule(at, note, 0, 0)
			}
		}), 0, 0)
		e.Run(Never)
		assert.Equal(t, []Time{soon, between, soon + turn}, times, name)
	}
}
