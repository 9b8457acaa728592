package collective

import (
	"slices"

	"github.com/ibfab/ibfab/hca/workload/job"
)

// recursiveDoubling has each rank exchange with the one whose number differs in one bit, for each bit in turn.
// An all-gather doubles its data at each step, and a reduce-scatter, which starts from the highest bit, halves it.
func (p *plan) recursiveDoubling() {
	var steps []sequence
	for bit := job.Rank(1); int(bit) < p.Ranks(); bit *= 2 {
		other := p.connect(p.rank^bit, 0, p.rank)
		// These are the blocks of the ranks that agree with either of the two, in this bit and all higher ones.
		ours, theirs := p.blocks(p.rank&^(bit-1), bit), p.blocks(other.rank&^(bit-1), bit)
		sent, received := p.whole(), p.whole()
		switch p.Operation {
		case AllGather:
			sent, received = ours, theirs
		case ReduceScatter:
			sent, received = theirs, ours
		}
		steps = append(steps, once(other.receive(received, p.reduces()), other.send(sent)))
	}
	if p.Operation == ReduceScatter {
		slices.Reverse(steps)
	}
	p.sequences = []sequence{inTurn(steps...)}
}

// exchange returns a rank's two peers at a distance, with the block that it sends to one and the place for the other's.
func (p *plan) exchange(distance int64) (to peer, sent span, from peer, received span) {
	n := int64(p.Ranks())
	to.rank, from.rank = job.Rank((int64(p.rank)+distance)%n), job.Rank((int64(p.rank)+n-distance)%n)
	if received = p.block(p.rank); p.Operation == AllToAll {
		received.offset = int64(from.rank) * received.size
	}
	return to, p.block(to.rank), from, received
}

// pairwiseExchanges is MPI's pairwise algorithm: in step d, each rank sends to the one d places on, and waits for the one d places back.
func (p *plan) pairwiseExchanges() {
	steps := int64(p.Ranks() - 1)
	for i := range steps {
		to, _, _, _ := p.exchange(i + 1)
		p.connect(to.rank, 0, p.rank)
	}
	p.sequences = []sequence{{steps, func(i int64, add func(job.Op)) {
		to, sent, from, received := p.exchange(i + 1)
		add(from.receive(received, p.reduces()))
		add(to.send(sent))
	}}}
}

// groupedExchanges is NCCL's pairwise algorithm, a group of sends and receives. The distances are dealt out to the channels, whose
// sends do not wait for their receives. Data leaves the host on the rail of its destination.
func (p *plan) groupedExchanges() {
	distances, channels := int64(p.Ranks()-1), int64(p.Channels)
	for i := range distances {
		to, _, _, _ := p.exchange(i + 1)
		p.connect(to.rank, 0, p.onRail(p.seats[p.rank].host, p.seats[to.rank].index))
	}
	chunks := partsOf(p.block(0).size, p.chunk(p.Protocol))
	for channel := range min(channels, distances) {
		rounds := partsOf(distances-channel, channels) * chunks
		p.sequences = append(p.sequences, sequence{rounds, func(i int64, add func(job.Op)) {
			to, sent, _, _ := p.exchange(channel + i/chunks*channels + 1)
			add(to.send(sent.part(i%chunks, chunks)))
		}}, sequence{rounds, func(i int64, add func(job.Op)) {
			_, _, from, received := p.exchange(channel + i/chunks*channels + 1)
			add(from.receive(received.part(i%chunks, chunks), p.reduces()))
		}})
	}
}
