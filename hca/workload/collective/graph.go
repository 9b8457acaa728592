package collective

import "github.com/ibfab/ibfab/hca/workload/job"

// span is a range of bytes in the buffer.
type span struct {
	offset, size int64
}

// part returns one of so many parts, which differ by at most a byte.
func (s span) part(i, parts int64) span {
	size, longer := s.size/parts, s.size%parts
	part := span{s.offset + i*size + min(i, longer), size}
	if i < longer {
		part.size++
	}
	return part
}

// partsOf returns how many parts it takes for none to be larger than chunk. That is at least one.
func partsOf(size, chunk int64) int64 { return max(1, (size+chunk-1)/chunk) }

// peer is the other rank of a message. Its channel serves as the tag too.
type peer struct {
	rank    job.Rank
	channel job.Channel
}

func (p peer) send(s span) job.Op {
	return job.Op{Kind: job.Send, Peer: p.rank, Tag: job.Tag(p.channel), Channel: p.channel, Offset: s.offset, Size: s.size}
}

func (p peer) receive(s span, reduce bool) job.Op {
	return job.Op{Kind: job.Receive, Peer: p.rank, Tag: job.Tag(p.channel), Offset: s.offset, Size: s.size, Reduce: reduce}
}

// sequence is what one thread of a rank does. The operations of a round start together, when those of the last have all ended.
type sequence struct {
	rounds int64
	round  func(i int64, add func(job.Op))
}

// once returns a sequence of one round.
func once(ops ...job.Op) sequence {
	return sequence{1, func(_ int64, add func(job.Op)) {
		for _, op := range ops {
			add(op)
		}
	}}
}

func copyOf(s span) sequence {
	if s.size == 0 {
		return sequence{}
	}
	return once(job.Op{Kind: job.Copy, Offset: s.offset, Size: s.size})
}

// inTurn joins a few sequences end to end.
func inTurn(parts ...sequence) (joined sequence) {
	for _, part := range parts {
		joined.rounds += part.rounds
	}
	joined.round = func(i int64, add func(job.Op)) {
		for _, part := range parts {
			if i < part.rounds {
				part.round(i, add)
				return
			}
			i -= part.rounds
		}
	}
	return joined
}

// pipeline passes data on in chunks: while one is received from all of some peers, the one before is sent to all of the others.
func pipeline(data span, chunks int64, from []peer, reduce bool, to []peer) sequence {
	return sequence{chunks + 1, func(i int64, add func(job.Op)) {
		if i < chunks {
			for _, p := range from {
				add(p.receive(data.part(i, chunks), reduce))
			}
		}
		if i > 0 {
			for _, p := range to {
				add(p.send(data.part(i-1, chunks)))
			}
		}
	}}
}

// graph runs sequences side by side, each on a CPU of its own. An operation's ID is the number of its sequence.
type graph []thread

type thread struct {
	sequence
	next int64
	open int // The operations of the present round that have not ended.
}

func newGraph(sequences []sequence) graph {
	g := make(graph, len(sequences))
	for i, s := range sequences {
		g[i].sequence = s
	}
	return g
}

func (g graph) Begin(ready func(job.Op)) {
	for id := range g {
		g[id].next = 0
		g.advance(job.OpID(id), ready)
	}
}

func (graph) Started(job.OpID, func(job.Op)) {}

func (g graph) Ended(id job.OpID, ready func(job.Op)) {
	g[id].open--
	g.advance(id, ready)
}

// advance starts a sequence's next round that is not empty, if the last is over.
func (g graph) advance(id job.OpID, ready func(job.Op)) {
	for t := &g[id]; t.open == 0 && t.next < t.rounds; t.next++ {
		t.round(t.next, func(op job.Op) {
			op.ID, op.CPU = id, job.CPU(id)
			t.open++
			ready(op)
		})
	}
}
