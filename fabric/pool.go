package fabric

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// packetIndex names a packet in an event, which can hold no pointer.
type packetIndex uint32

const (
	chunkSize = 256
	maxChunks = 1 << 32 / chunkSize
)

// packetStore holds every packet. Chunks never move, so a thread reads them without the lock.
// A chunk is a slice and not a pointer to an array, because Go's nil check would read the array and miss the cache.
// Which packet a node is given depends on the threads, so a packet's index must affect no result.
type packetStore struct {
	chunks atomic.Pointer[[][]Packet]

	mutex   sync.Mutex
	batches []spareList // Of chunkSize packets each, from workers that receive more than they send.
}

// spareList is a stack of free packets, so that the one taken next is the likeliest to be in the cache.
type spareList []*Packet

func (s *packetStore) at(index packetIndex) *Packet {
	return unchecked.At(*unchecked.At(*s.chunks.Load(), uint32(index/chunkSize)), uint32(index%chunkSize))
}

func (s *packetStore) takeBatch() (batch spareList) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(s.batches) - 1; last >= 0 {
		batch, s.batches = s.batches[last], s.batches[:last]
		return batch
	}
	chunks := s.made()
	if len(chunks) == maxChunks {
		sim.Broken("too many packets are under way to number them")
	}
	chunk, batch := make([]Packet, chunkSize), make(spareList, chunkSize)
	for i := range chunk {
		chunk[i].index = packetIndex(len(chunks)*chunkSize + i)
		batch[i] = &chunk[i]
	}
	s.chunks.Store(new(append(chunks, chunk)))
	return batch
}

func (s *packetStore) made() [][]Packet {
	if chunks := s.chunks.Load(); chunks != nil {
		return *chunks
	}
	return nil
}

func (s *packetStore) giveBatch(from *spareList) {
	batch := slices.Clone((*from)[:chunkSize])
	*from = slices.Delete(*from, 0, chunkSize)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.batches = append(s.batches, batch)
}

// NewPacket returns a packet with all fields zero and no payload, for the node to fill and send.
func (n *Node) NewPacket() *Packet {
	spare := &n.worker.spare
	if len(*spare) == 0 {
		*spare = append(*spare, n.fabric.packets.takeBatch()...)
	}
	last := len(*spare) - 1
	p := (*spare)[last]
	*spare = (*spare)[:last]
	const ahead = 2 // In a burst, packets are taken that have long been free.
	prefetch.Now(prefetch.Of((*spare)[:last+1][max(0, last-ahead)]))
	p.flags, p.length, p.Headers, p.stamp, p.tag = allocated, 0, wire.Headers{}, 0, 0
	return p
}

// Discard takes back a packet from [Node.NewPacket] that will not be sent.
func (n *Node) Discard(p *Packet) {
	if p.flags&allocated == 0 {
		sim.Broken("%v ended a packet twice", n.spec)
	}
	p.flags = 0
	spare := &n.worker.spare
	*spare = append(*spare, p)
	if len(*spare) > 4*chunkSize && len(n.fabric.workers) > 1 {
		n.fabric.packets.giveBatch(spare)
	}
}

// DiscardKept takes back a packet that the node has kept: see [Port.ConsumeAndKeep].
func (n *Node) DiscardKept(p *Packet) {
	n.worker.kept--
	n.Discard(p)
}

func (f *Fabric) livePackets() int {
	live := (len(f.packets.made()) - len(f.packets.batches)) * chunkSize
	for i := range f.workers {
		live -= len(f.workers[i].spare) + f.workers[i].kept
	}
	return live
}
