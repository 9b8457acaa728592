package collective

import "github.com/ibfab/ibfab/hca/workload/job"

// connectOnward adds the connection to the next rank of a channel's ring. If that is on another host, the data first crosses to
// the rank that has the channel's rail, so that it stays on that rail. NCCL calls this PXN.
func (p *plan) connectOnward(channel int) peer {
	return p.connect(p.ringOf[channel].at(p.rank, 1), channel, p.onRail(p.seats[p.rank].host, channel))
}

// ringSteps returns the range of steps that the operation takes, out of an all-reduce's 2(n-1).
// The first half of those is a reduce-scatter, and the second an all-gather.
func (c *Collective) ringSteps() (first, end int64) {
	half := int64(c.Ranks() - 1)
	switch c.Operation {
	case AllGather:
		return half, 2 * half
	case ReduceScatter:
		return 0, half
	}
	return 0, 2 * half
}

// rings has each channel carry its share of every block round its ring. In each step a rank sends on the block that it
// received in the last. A large share takes several laps, and a step may be cut into slices, which overlap.
func (p *plan) rings() {
	first, end := p.ringSteps()
	laps, slices := p.laps(p.Protocol)
	perLap := (end - first) * slices
	messages := laps * perLap
	for channel := range p.Channels {
		ring := &p.ringOf[channel]
		next, previous := p.connectOnward(channel), peer{ring.at(p.rank, -1), job.Channel(channel)}
		step := func(message int64) int64 { return first + message%perLap/slices }
		// This returns what the rank that is so many places back sends as a message.
		sentBy := func(back, message int64) span {
			share := p.block(ring.at(p.rank, -back-step(message)-1)).part(int64(channel), int64(p.Channels))
			return share.part(message/perLap, laps).part(message%slices, slices)
		}
		// The receives lag behind the sends, by all slices of a step but one.
		p.sequences = append(p.sequences, sequence{messages + slices - 1, func(sent int64, add func(job.Op)) {
			if received := sent - slices + 1; received >= 0 {
				add(previous.receive(sentBy(1, received), p.reduces() && step(received) < int64(p.Ranks()-1)))
			}
			if sent < messages {
				add(next.send(sentBy(0, sent)))
			}
		}})
	}
}

// chains broadcasts along each channel's ring, from the root to the rank before it.
func (p *plan) chains() {
	for channel := range p.Channels {
		var from, to []peer
		ring := &p.ringOf[channel]
		if p.rank != p.Root {
			from = []peer{{ring.at(p.rank, -1), job.Channel(channel)}}
		}
		if ring.at(p.rank, 1) != p.Root {
			to = []peer{p.connectOnward(channel)}
		}
		share := p.whole().part(int64(channel), int64(p.Channels))
		p.sequences = append(p.sequences, pipeline(share, p.pipelineChunks(share.size, p.Ranks()), from, false, to))
	}
}
