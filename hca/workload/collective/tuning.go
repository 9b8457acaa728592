package collective

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/sim"
)

const (
	// ncclSlots is how many slots the buffer of a connection has. With the Simple protocol it holds 4 MiB.
	ncclSlots = 8
	// mpiSlots bounds how far a rank can run ahead of one that it sends to, and so the memory for unexpected messages.
	mpiSlots = 32
	// smallChunk is that of NCCL's sends and receives. Pipelines go no lower.
	smallChunk = 128 << 10
)

// slicesSteps reports whether a ring sends each step as two slices of two slots each, as NCCL's Simple protocol does.
func (c *Collective) slicesSteps(protocol job.Protocol) bool {
	return protocol == job.Simple && c.Algorithm == Ring && c.Operation != Broadcast
}

// slots returns how many messages a connection may have under way.
func (c *Collective) slots() int {
	switch {
	case c.Library == job.MPI:
		return mpiSlots
	case c.slicesSteps(c.Protocol):
		return ncclSlots / 2
	}
	return ncclSlots
}

// chunk returns the size of the largest message. For NCCL that is the data in a slot of the protocol's buffer.
func (c *Collective) chunk(protocol job.Protocol) int64 {
	switch {
	case c.Chunk > 0:
		return c.Chunk
	case c.Library == job.MPI && c.Operation != Broadcast:
		return job.MaxSize
	case c.Library == job.MPI, c.slicesSteps(protocol):
		return 1 << 20
	case protocol == job.LL:
		return 32 << 10
	case c.Algorithm == Pairwise:
		return smallChunk
	case protocol == job.LL128:
		return 576_000
	}
	return 512 << 10
}

// laps returns how often a channel's data goes round its ring, and in how many slices each step is sent.
func (c *Collective) laps(protocol job.Protocol) (laps, slices int64) {
	if slices = 1; c.slicesSteps(protocol) {
		slices = 2
	}
	return partsOf(c.block(0).part(0, int64(c.Channels)).size, slices*c.chunk(protocol)), slices
}

// pipelineChunks returns in how many chunks data passes so many ranks. Unless their size is given, they shrink until
// filling the pipeline is a small part of the whole.
func (c *Collective) pipelineChunks(size int64, depth int) int64 {
	chunk := c.chunk(c.Protocol)
	for c.Chunk == 0 && chunk > smallChunk && size/chunk < 8*int64(depth) {
		chunk /= 2
	}
	return partsOf(size, chunk)
}

// fastestProtocol chooses as NCCL does, by an estimate from latency and bandwidth that knows nothing of the fabric's state.
func (c *Collective) fastestProtocol() job.Protocol {
	return slices.MinFunc([]job.Protocol{job.Simple, job.LL128, job.LL}, func(a, b job.Protocol) int {
		return cmp.Compare(c.estimate(a), c.estimate(b))
	})
}

func (c *Collective) estimate(protocol job.Protocol) sim.Duration {
	costs, timing := protocol.Costs(c.Algorithm == Tree), protocol.Timing(c.Algorithm == Tree)
	ranks, hosts := c.Ranks(), len(c.hosts)
	rate := c.Rate * job.Rate(min(c.Channels, c.rails()))
	hop, hostHop := timing.Hop, timing.HostHop
	if hosts == 1 {
		rate, hop = job.UsualHostRate, hostHop
	}
	transfer := rate.Time(costs.WireSize(c.Operation.BusBytes(c.Size, ranks)))
	roundRing := sim.Duration(hosts)*hop + sim.Duration(ranks-hosts)*hostHop
	var latency sim.Duration
	switch {
	case c.Algorithm == Ring && c.Operation == Broadcast:
		latency = roundRing
	case c.Algorithm == Ring:
		first, end := c.ringSteps()
		laps, slices := c.laps(protocol)
		// While one slice of a step is on its way, the link can carry the other.
		latency = roundRing / sim.Duration(ranks) * sim.Duration((end-first)*laps)
		latency = max(0, latency-transfer+transfer/sim.Duration(slices))
	case c.Algorithm == Tree:
		latency = 2 * (sim.Duration(bits.Len(uint(hosts-1)))*hop + sim.Duration(ranks/hosts-1)*hostHop)
	case c.Algorithm == RecursiveDoubling:
		latency = sim.Duration(bits.Len(uint(ranks-1))) * hop
	default:
		latency = hop
	}
	return costs.Launch + latency + transfer
}
