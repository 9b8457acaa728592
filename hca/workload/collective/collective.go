// Package collective generates the graphs of collective operations, as NCCL and Open MPI carry them out, for package job to run.
// Its names may change in any release.
//
// A graph is made as it runs, a round at a time, so its memory depends neither on the size nor on the iterations.
//
// Limitations: the algorithm is the caller's choice, and nothing is reduced in switches (SHARP, NVLS).
package collective

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
)

// Operation is what a collective computes.
type Operation uint8

// The operations.
const (
	AllReduce Operation = iota
	AllGather
	ReduceScatter
	AllToAll
	Broadcast
	Barrier
)

// Operations lists them all.
func Operations() []Operation {
	return []Operation{AllReduce, AllGather, ReduceScatter, AllToAll, Broadcast, Barrier}
}

func (o Operation) String() string {
	return [...]string{"allreduce", "allgather", "reduce_scatter", "alltoall", "broadcast", "barrier"}[o]
}

// Algorithms lists those that suit the operation, with the library's usual one first.
func (o Operation) Algorithms(library job.Library) []Algorithm {
	if o == Broadcast && library == job.MPI {
		return []Algorithm{Tree, Ring}
	}
	return [...][]Algorithm{
		AllReduce:     {Ring, Tree, RecursiveDoubling},
		AllGather:     {Ring, RecursiveDoubling},
		ReduceScatter: {Ring, RecursiveDoubling, Pairwise},
		AllToAll:      {Pairwise},
		Broadcast:     {Ring, Tree},
		Barrier:       {Tree, Ring, RecursiveDoubling},
	}[o]
}

// BusBytes returns what nccl-tests divides by the time for its bus bandwidth: the least that a rank must send, given the
// size of the whole buffer.
func (o Operation) BusBytes(size int64, ranks int) int64 {
	n := int64(ranks)
	switch o {
	case AllReduce:
		return 2 * size * (n - 1) / n
	case Broadcast:
		return size
	}
	return size * (n - 1) / n
}

// Algorithm is a pattern of messages. The zero value stands for the usual one.
type Algorithm uint8

// The algorithms.
const (
	Ring Algorithm = iota + 1
	Tree
	RecursiveDoubling
	Pairwise
)

// Algorithms lists them all.
func Algorithms() []Algorithm { return []Algorithm{Ring, Tree, RecursiveDoubling, Pairwise} }

func (a Algorithm) String() string {
	return [...]string{"usual", "ring", "tree", "recursive_doubling", "pairwise"}[a]
}

// MaxChannels is the most that NCCL has.
const MaxChannels = 64

// Place says where a rank is.
type Place struct {
	Host int // The same number for all ranks of a host.
	Rail int // Which of the host's adapters the rank has.
}

// Spec describes a collective.
type Spec struct {
	Operation Operation
	Algorithm Algorithm
	Library   job.Library
	Places    []Place // By rank.
	// Size is that of the whole buffer, as nccl-tests counts it. A barrier has none.
	Size int64
	Root job.Rank // Of a broadcast.
	// Chunk is the largest message of a ring, of a tree of NCCL's or of its pairwise exchange, or 0 for the library's own.
	Chunk int64

	// These are NCCL's. With no channels named, it has one for each rail.
	Channels int
	Protocol job.Protocol
	// Rate is that of an adapter, which NCCL chooses its protocol by.
	Rate job.Rate
}

// Check returns the first conflict among the fields, or nil.
func (s *Spec) Check() *workload.ConflictError {
	conflict := func(key, remedy, cause string, args ...any) *workload.ConflictError {
		return &workload.ConflictError{Key: key, Cause: fmt.Sprintf(cause, args...), Remedy: remedy}
	}
	n, suited := len(s.Places), s.Operation.Algorithms(s.Library)
	var names []string
	for _, a := range suited {
		names = append(names, a.String())
	}
	switch {
	case n < 2:
		return conflict("ranks", "select at least two adapters", "a collective of one rank sends nothing")
	case s.Algorithm != 0 && !slices.Contains(suited, s.Algorithm):
		return conflict("algorithm", fmt.Sprintf("%v has %s", s.Operation, input.List(names)), "the algorithm %v does not suit %v", s.Algorithm, s.Operation)
	case s.Algorithm == RecursiveDoubling && bits.OnesCount(uint(n)) != 1:
		return conflict("algorithm", fmt.Sprintf("use %v, or select %d ranks", suited[0], 1<<(bits.Len(uint(n))-1)),
			"recursive_doubling needs a number of ranks that is a power of two, and there are %d", n)
	case s.Root != 0 && s.Operation != Broadcast:
		return conflict("root", "leave it out", "only a broadcast has a root")
	case int(s.Root) >= n:
		return conflict("root", fmt.Sprintf("name one from 0 to %d", n-1), "there is no rank %d", s.Root)
	case s.Library != job.NCCL && s.Channels != 0:
		return conflict("channels", "leave them out, or use library: nccl", "only NCCL has channels")
	case s.Library != job.NCCL && s.Protocol != job.Auto:
		return conflict("protocol", "leave it out, or use library: nccl", "the protocol %v is NCCL's", s.Protocol)
	}
	return nil
}

// Collective is a [job.Program]. Its spec has the values that were chosen for the fields that were left open.
type Collective struct {
	Spec
	layout
}

// New returns the collective of a spec that has no conflict.
func New(s Spec) *Collective {
	s.Algorithm = cmp.Or(s.Algorithm, s.Operation.Algorithms(s.Library)[0])
	if s.Operation == Barrier {
		s.Size = 0
	}
	c := &Collective{Spec: s, layout: newLayout(&s)}
	c.Channels = cmp.Or(s.Channels, min(c.rails(), MaxChannels))
	if s.Library == job.NCCL && s.Protocol == job.Auto {
		c.Protocol = c.fastestProtocol()
	}
	c.arrange(c.Algorithm, c.Channels)
	return c
}

// Costs returns the defaults of the library, with the protocol that was chosen.
func (c *Collective) Costs() job.Costs {
	if c.Library == job.NCCL {
		return c.Protocol.Costs(c.Algorithm == Tree)
	}
	return job.LibraryCosts(c.Library)
}

// Ranks is part of [job.Program].
func (c *Collective) Ranks() int { return len(c.Places) }

// Connections is part of [job.Program].
func (c *Collective) Connections() iter.Seq[job.Connection] {
	return func(yield func(job.Connection) bool) {
		for rank := range job.Rank(c.Ranks()) {
			for _, connection := range c.plan(rank).connections {
				if !yield(connection) {
					return
				}
			}
		}
	}
}

// Graph is part of [job.Program].
func (c *Collective) Graph(rank job.Rank) job.Graph { return newGraph(c.plan(rank).sequences) }

// plan is what one rank does.
type plan struct {
	*Collective
	rank        job.Rank
	sequences   []sequence
	connections []job.Connection
}

func (c *Collective) plan(rank job.Rank) *plan {
	p := &plan{Collective: c, rank: rank}
	switch nccl := c.Library == job.NCCL; {
	case c.Algorithm == Ring && c.Operation == Broadcast:
		p.chains()
	case c.Algorithm == Ring:
		p.rings()
	case c.Algorithm == Tree && nccl:
		p.doubleTrees()
	case c.Algorithm == Tree:
		p.binomialTree()
	case c.Algorithm == RecursiveDoubling:
		p.recursiveDoubling()
	case nccl:
		p.groupedExchanges()
	default:
		p.pairwiseExchanges()
	}
	if c.Library == job.MPI {
		p.addCopies()
	}
	return p
}

// addCopies adds what Open MPI copies within a rank when the result is not to replace the input.
func (p *plan) addCopies() {
	var before, after span
	switch own, whole := p.block(p.rank), p.whole(); {
	case p.Operation == AllGather, p.Operation == AllToAll, p.Algorithm == Pairwise:
		before = own
	case p.Operation == ReduceScatter: // It works in a scratch buffer.
		before, after = whole, own
	case p.Operation == AllReduce && p.Algorithm == RecursiveDoubling: // So does this.
		before, after = whole, whole
	case p.Operation == AllReduce:
		before = whole
	}
	p.sequences[0] = inTurn(copyOf(before), p.sequences[0], copyOf(after))
}

func (c *Collective) whole() span { return span{0, c.Size} }

// block returns the part of the buffer that belongs to a rank.
func (c *Collective) block(rank job.Rank) span { return c.whole().part(int64(rank), int64(c.Ranks())) }

// blocks returns the parts of so many ranks from one on.
func (c *Collective) blocks(first, count job.Rank) span {
	start, last := c.block(first).offset, c.block(first+count-1)
	return span{start, last.offset + last.size - start}
}

// connect adds a connection that leaves by the adapter of a rank of the host, and returns how to send on it.
func (p *plan) connect(to job.Rank, channel int, via job.Rank) peer {
	p.connections = append(p.connections, job.Connection{From: p.rank, To: to, Channel: job.Channel(channel), Via: via, Slots: p.slots()})
	return peer{to, job.Channel(channel)}
}

// reduces reports whether the operation combines data. A barrier is an all-reduce of nothing.
func (c *Collective) reduces() bool { return c.Operation == AllReduce || c.Operation == ReduceScatter }
