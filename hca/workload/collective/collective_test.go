package collective_test

import (
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/hca/workload/collective"
	"github.com/ibfab/ibfab/hca/workload/job"
)

// value stands for a byte: the sum, over a set of ranks, of what each had at an offset of its input.
type value struct {
	ranks  uint64
	offset int64
}

type link struct {
	from, to job.Rank
	tag      job.Tag
}

// pending is an operation that is ready. It has its data once that is known.
type pending struct {
	job.Op
	rank job.Rank
	data []value
}

type linkState struct {
	slots            int
	queued, receives []*pending
	inSlots          []*pending
}

// machine runs the graphs of a collective on symbolic data, in a random order. It gives them no more than the executor must:
// a send waits for a slot, and under MPI also for its receive.
type machine struct {
	*collective.Collective
	random  *rand.Rand
	graphs  []job.Graph
	buffers [][]value
	links   map[link]*linkState
	ending  []*pending
	open    int
	sent    []int64 // Bytes, by rank.
	faults  []string
}

func input(rank job.Rank, offset, size int64) []value {
	buffer := make([]value, size)
	for i := range buffer {
		buffer[i] = value{1 << rank, offset + int64(i)}
	}
	return buffer
}

func newMachine(c *collective.Collective) *machine {
	m := &machine{Collective: c, random: rand.New(rand.NewPCG(1, uint64(c.Ranks()))), links: map[link]*linkState{}, sent: make([]int64, c.Ranks())}
	for connection := range c.Connections() {
		l := link{connection.From, connection.To, job.Tag(connection.Channel)}
		if m.links[l] != nil || c.Places[connection.Via].Host != c.Places[connection.From].Host {
			m.faults = append(m.faults, fmt.Sprintf("%+v is listed twice, or leaves by another host", connection))
		}
		m.links[l] = &linkState{slots: connection.Slots - connection.Slots/4 + 1} // Free slots are reported in batches.
	}
	for rank := range job.Rank(c.Ranks()) {
		m.graphs = append(m.graphs, c.Graph(rank))
	}
	return m
}

// iterate calls begin for each rank, with fresh inputs, and runs all that can run.
func (m *machine) iterate(begin func(job.Rank)) {
	m.buffers = nil
	for rank := range job.Rank(m.Ranks()) {
		m.buffers = append(m.buffers, input(rank, 0, m.Size+int64(m.Ranks()))) // An all-to-all may get a byte more from each.
	}
	for rank := range job.Rank(m.Ranks()) {
		begin(rank)
	}
	m.drain()
}

func (m *machine) begin(rank job.Rank) { m.graphs[rank].Begin(m.readier(rank)) }

func (m *machine) drain() {
	for len(m.ending) > 0 {
		i := m.random.IntN(len(m.ending))
		p, last := m.ending[i], len(m.ending)-1
		m.ending[i] = m.ending[last]
		m.ending = m.ending[:last]
		if m.open--; p.Kind == job.Receive {
			m.store(p)
		}
		m.graphs[p.rank].Ended(p.ID, m.readier(p.rank))
	}
}

func (m *machine) readier(rank job.Rank) func(job.Op) {
	return func(op job.Op) {
		p := &pending{Op: op, rank: rank}
		m.open++
		switch op.Kind {
		case job.Send:
			p.data, m.sent[rank] = slices.Clone(m.buffers[rank][op.Offset:][:op.Size]), m.sent[rank]+op.Size
			if m.Operation == collective.AllToAll { // Its input is a buffer of its own.
				p.data = input(rank, op.Offset, op.Size)
			}
			l := m.links[link{rank, op.Peer, op.Tag}]
			l.queued = append(l.queued, p)
			m.move(l)
		case job.Receive:
			l := m.links[link{op.Peer, rank, op.Tag}]
			l.receives = append(l.receives, p)
			m.move(l)
		default:
			m.ending = append(m.ending, p)
		}
	}
}

func (m *machine) move(l *linkState) {
	for {
		switch {
		case len(l.queued) > 0 && len(l.inSlots) < l.slots:
			if m.Library == job.NCCL {
				m.ending = append(m.ending, l.queued[0])
			}
			l.inSlots, l.queued = append(l.inSlots, l.queued[0]), l.queued[1:]
		case len(l.inSlots) > 0 && len(l.receives) > 0:
			m.deliver(l.inSlots[0], l.receives[0])
			l.inSlots, l.receives = l.inSlots[1:], l.receives[1:]
		default:
			return
		}
	}
}

func (m *machine) deliver(send, receive *pending) {
	if m.ending = append(m.ending, receive); m.Library == job.MPI {
		m.ending = append(m.ending, send)
	}
	if send.Size != receive.Size {
		m.faults = append(m.faults, fmt.Sprintf("rank %d expects %d bytes of rank %d, and gets %d", receive.rank, receive.Size, send.rank, send.Size))
		return
	}
	receive.data = send.data
}

// store puts what a receive has got into its rank's buffer.
func (m *machine) store(receive *pending) {
	into := m.buffers[receive.rank][receive.Offset:]
	for i, v := range receive.data {
		if receive.Reduce {
			if into[i].offset != v.offset || into[i].ranks&v.ranks != 0 {
				m.faults = append(m.faults, fmt.Sprintf("rank %d adds %+v to %+v", receive.rank, v, into[i]))
			}
			v.ranks |= into[i].ranks
		}
		into[i] = v
	}
}

// blockOf gives the first size%n ranks a byte more than the others.
func blockOf(rank, n int, size int64) (offset, length int64) {
	for r := 0; ; r++ {
		if length = (size + int64(n-1-r)) / int64(n); r == rank {
			return offset, length
		}
		offset += length
	}
}

// checkResult compares a rank's buffer with the definition of the operation.
func (m *machine) checkResult(rank int) {
	n, got := m.Ranks(), m.buffers[rank]
	expect := func(at, length int64, ranks uint64, from int64) {
		for i := range length {
			if got[at+i] != (value{ranks, from + i}) {
				m.faults = append(m.faults, fmt.Sprintf("rank %d has %+v at %d", rank, got[at+i], at+i))
			}
		}
	}
	own, ownLength := blockOf(rank, n, m.Size)
	switch m.Operation {
	case collective.AllReduce:
		expect(0, m.Size, 1<<n-1, 0)
	case collective.ReduceScatter:
		expect(own, ownLength, 1<<n-1, own)
	case collective.Broadcast:
		expect(0, m.Size, 1<<m.Root, 0)
	}
	for other := range n {
		if offset, length := blockOf(other, n, m.Size); m.Operation == collective.AllGather {
			expect(offset, length, 1<<other, offset)
		} else if m.Operation == collective.AllToAll && other != rank {
			expect(int64(other)*ownLength, ownLength, 1<<other, own)
		}
	}
}

// placements puts n ranks on hosts in several ways.
var placements = map[string]func(rank, n int) collective.Place{
	"one on each host":                func(rank, _ int) collective.Place { return collective.Place{Host: rank} },
	"four on each host":               func(rank, _ int) collective.Place { return collective.Place{Host: rank / 4, Rail: rank % 4} },
	"dealt to three, last rail first": func(rank, n int) collective.Place { return collective.Place{Host: rank % 3, Rail: n - rank/3} },
	"all on one host":                 func(rank, _ int) collective.Place { return collective.Place{Rail: rank} },
}

func place(name string, n int) (places []collective.Place) {
	for rank := range n {
		places = append(places, placements[name](rank, n))
	}
	return places
}

// variants returns specs for an algorithm and a number of ranks, whose sizes divide unevenly and take several chunks.
func variants(op collective.Operation, algorithm collective.Algorithm, n int) (specs []collective.Spec) {
	base := collective.Spec{Operation: op, Algorithm: algorithm, Size: int64(2*n + n/2), Chunk: 1, Places: place("four on each host", n)}
	if op == collective.Broadcast {
		base.Root = job.Rank(n * 2 / 3)
	}
	add := func(change func(*collective.Spec)) {
		specs = append(specs, base)
		change(&specs[len(specs)-1])
	}
	add(func(s *collective.Spec) { s.Library = job.MPI })
	add(func(s *collective.Spec) { s.Library, s.Chunk, s.Size, s.Root = job.MPI, 0, int64(n-1), 0 })
	add(func(s *collective.Spec) { s.Protocol, s.Channels = job.LL, 2 })
	for i, name := range slices.Sorted(maps.Keys(placements)) {
		if n <= 9 || i == 1+n%3 { // Large jobs take the placements in turn, but for the first, which is one host.
			add(func(s *collective.Spec) { s.Protocol, s.Places = job.Simple, place(name, n) })
		}
	}
	return specs
}

func checkComputes(t *testing.T, s collective.Spec) {
	t.Helper()
	n := len(s.Places)
	m := newMachine(collective.New(s))
	for range 1 + min(1, 6/n) { // Small jobs run a second iteration on the same graphs.
		m.iterate(m.begin)
		require.Zero(t, m.open, "operations are stuck in %+v", s)
		for rank := range n {
			m.checkResult(rank)
		}
	}
	require.Empty(t, m.faults, "%+v", s)
}

func TestEveryAlgorithmComputesItsOperation(t *testing.T) {
	for _, op := range collective.Operations() {
		for _, algorithm := range op.Algorithms(job.NCCL) {
			t.Run(fmt.Sprint(op, " by ", algorithm), func(t *testing.T) {
				t.Parallel()
				for n := 2; n <= 33; n++ {
					for _, s := range variants(op, algorithm, n) {
						if algorithm == collective.RecursiveDoubling && bits.OnesCount(uint(n)) != 1 {
							require.NotNil(t, s.Check())
							continue
						}
						require.Nil(t, s.Check())
						checkComputes(t, s)
					}
				}
			})
		}
	}
}

// waiting returns the ranks that have an operation open, once all has run that can.
func (m *machine) waiting() map[job.Rank]bool {
	waiting := map[job.Rank]bool{}
	for _, l := range m.links {
		for _, p := range l.receives {
			waiting[p.rank] = true
		}
		for _, p := range l.queued {
			waiting[p.rank] = true
		}
		if len(l.inSlots) > 0 && m.Library == job.MPI {
			waiting[l.inSlots[0].rank] = true
		}
	}
	return waiting
}

// A barrier carries no data, so what it computes is this: while one rank has not begun, every other has an operation open.
func TestNoRankLeavesABarrierBeforeAllHaveEntered(t *testing.T) {
	for _, algorithm := range collective.Barrier.Algorithms(job.NCCL) {
		for n := 2; n <= 33; n++ {
			for i, s := range variants(collective.Barrier, algorithm, n) {
				if late := job.Rank(i * 7 % n); s.Check() == nil {
					m := newMachine(collective.New(s))
					m.iterate(func(rank job.Rank) {
						if rank != late {
							m.begin(rank)
						}
					})
					require.Len(t, m.waiting(), n-1, "rank %d is late in %+v", late, s)
				}
			}
		}
	}
}

func TestBandwidthOptimalAlgorithmsSendWhatTheBusFactorSays(t *testing.T) {
	const n, size = 8, 8 * 96
	for op, want := range map[collective.Operation]int64{
		collective.AllReduce: 2 * 7 * 96, collective.AllGather: 7 * 96, collective.ReduceScatter: 7 * 96, collective.AllToAll: 7 * 96,
	} {
		assert.Equal(t, want, op.BusBytes(size, n))
		m := newMachine(collective.New(collective.Spec{Operation: op, Size: size, Places: place("four on each host", n)}))
		m.iterate(m.begin)
		assert.Equal(t, slices.Repeat([]int64{want}, n), m.sent, op)
	}
}

func TestNCCLKeepsDataOnItsRailAndUsesEveryAdapter(t *testing.T) {
	for _, s := range []collective.Spec{{}, {Algorithm: collective.Tree}, {Operation: collective.AllToAll}} {
		s.Places = place("four on each host", 20)
		used := map[job.Rank]bool{}
		for c := range collective.New(s).Connections() {
			if via, to := s.Places[c.Via], s.Places[c.To]; via.Host != to.Host {
				used[c.Via] = true
				assert.Equal(t, via.Rail, to.Rail)
			}
		}
		assert.Len(t, used, 20)
	}
}

// In a double binary tree of an even number of hosts, each has children in only one tree.
// So it sends half the data up each tree, and half down to each of two children.
func TestNoHostOfADoubleTreeSendsMoreThanTwiceTheData(t *testing.T) {
	const size = 64
	for n := 2; n <= 32; n += 2 {
		m := newMachine(collective.New(collective.Spec{Algorithm: collective.Tree, Size: size, Places: place("one on each host", n)}))
		m.iterate(m.begin)
		assert.LessOrEqual(t, slices.Max(m.sent), int64(2*size), n)
	}
}

func TestTheProtocolSuitsTheSize(t *testing.T) {
	for size, want := range map[int64]job.Protocol{8: job.LL, 2 << 20: job.LL128, 1 << 30: job.Simple} {
		c := collective.New(collective.Spec{Size: size, Places: place("one on each host", 8), Rate: 400e9})
		assert.Equal(t, want, c.Protocol, size)
	}
}
