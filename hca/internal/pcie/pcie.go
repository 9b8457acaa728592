// Package pcie times the transactions between an adapter and its host.
//
// Each direction of a [Bus] is a clock that says until when it is busy, so a transfer costs no event. Payloads queue
// behind one another. Control traffic (register writes, read requests, descriptors) takes its share of the time but
// does not wait, as it slips in between the packets of a payload.
//
// Limitations: host memory is never the bottleneck, and there is no IOMMU, NUMA or PCIe switch.
package pcie

import (
	"math/bits"
	"unique"

	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Bytes that go with each packet. A link-layer acknowledgement or credit update has 8; one and a half of those
// for each packet give the throughput that pcie-bench measured.
const (
	linkLayer          = 12
	requestOverhead    = 24 + linkLayer
	completionOverhead = 20 + linkLayer
)

// Generations is the highest generation that is known.
const Generations = 6

// laneTimes holds the time for 1,024 bytes on one lane: 2.5 and 5 GT/s with 8b/10b, then 8, 16 and 32 with 128b/130b.
// Generation 6 is taken as twice generation 5. Its flits spend on error correction about what they save on framing.
var laneTimes = [Generations + 1]sim.Duration{1: 4_096_000, 2: 2_048_000, 3: 1_040_000, 4: 520_000, 5: 260_000, 6: 130_000}

// Config describes a bus.
type Config struct {
	Generation, Lanes int
	// MaxPayload is the most bytes in one packet, a power of two.
	MaxPayload int
	// Reads is how many reads the adapter may have outstanding.
	Reads int
	// ReadLatency is a read's round trip and WriteLatency a write's one way, both without the time for their bytes.
	ReadLatency, WriteLatency sim.Duration
}

// Bus is the link between one adapter and its host.
type Bus struct {
	toHost, toAdapter sim.Time // Until when each direction is busy.
	timing            unique.Handle[timing]
	oldestRead        int
	reads             []sim.Time // When each of the latest reads ends.
	modified          sim.Time
}

// timing holds what does not change. Equal buses share it, so that it stays in the processor's cache.
type timing struct {
	kibTime                   sim.Duration
	readLatency, writeLatency sim.Duration
	limits
}

type limits struct {
	payloadShift uint8 // A packet has at most 2 to this power bytes.
	maxReads     int32
}

// New returns an idle bus.
func New(c Config) Bus {
	most := limits{uint8(bits.TrailingZeros(uint(c.MaxPayload))), int32(c.Reads)}
	return Bus{timing: unique.Make(timing{laneTimes[c.Generation] / sim.Duration(c.Lanes), c.ReadLatency, c.WriteLatency, most})}
}

// transfer returns the time for size bytes in packets that are as large as the bus allows.
func (b *Bus) transfer(size, overhead int) sim.Duration {
	return b.transferIn(size, b.timing.Value().payloadShift, overhead)
}

// transferIn is [Bus.transfer] for packets of at most 2 to the power of shift bytes.
func (b *Bus) transferIn(size int, shift uint8, overhead int) sim.Duration {
	packets := max(0, size-1)>>(shift&63) + 1
	return sim.Duration(size+packets*overhead) * b.timing.Value().kibTime >> 10
}

// BitsPerSecond returns the most payload that the bus carries to the host, which is its slower direction.
func (b *Bus) BitsPerSecond() int64 {
	const size = 1 << 16
	return 8 * size * int64(sim.Second) / int64(b.transfer(size, requestOverhead))
}

// Store returns when a register write that the processor issues at a time reaches the adapter.
func (b *Bus) Store(issued sim.Time, size int) sim.Time {
	return issued.Add(b.storeTime(size) + b.timing.Value().writeLatency)
}

// Stored gives a register write that has just arrived its share of the bus. That cannot be done when it is issued,
// for the processor's clock may be far ahead.
func (b *Bus) Stored(now sim.Time, size int) {
	b.toAdapter = max(b.toAdapter, now).Add(b.storeTime(size))
}

// The processor combines at most 64 bytes into a packet.
func (b *Bus) storeTime(size int) sim.Duration { return b.transferIn(size, 6, requestOverhead) }

// Write moves bytes to host memory. It returns when the adapter is rid of them, and when software can see them.
func (b *Bus) Write(now sim.Time, size int) (sent, landed sim.Time) {
	b.toHost = max(b.toHost, now).Add(b.transfer(size, requestOverhead))
	return b.toHost, b.toHost.Add(b.timing.Value().writeLatency)
}

// Read returns when the last byte of a payload reaches the adapter, which asks for it no sooner than earliest.
func (b *Bus) Read(now, earliest sim.Time, size int) sim.Time {
	answered, end := b.request(now, earliest)
	b.toAdapter = max(b.toAdapter, answered).Add(b.transfer(size, completionOverhead))
	*end = b.toAdapter
	return *end
}

// Modify reads a word and writes it back, after any that is being modified. It returns when the adapter has the word,
// and when the new one lands.
func (b *Bus) Modify(now, earliest sim.Time, size int) (read, landed sim.Time) {
	read = b.ReadDescriptor(now, max(earliest, b.modified), size)
	took := b.transfer(size, requestOverhead)
	b.toHost = b.toHost.Add(took)
	b.modified = read.Add(took + b.timing.Value().writeLatency)
	return read, b.modified
}

// ReadDescriptor is [Bus.Read] for a WQE or a word, which does not queue behind payloads.
func (b *Bus) ReadDescriptor(now, earliest sim.Time, size int) sim.Time {
	answered, end := b.request(now, earliest)
	took := b.transfer(size, completionOverhead)
	b.toAdapter = max(b.toAdapter, now).Add(took)
	*end = answered.Add(took)
	return *end
}

// request waits for one of the outstanding reads to end if there are too many. It returns when the answer can begin,
// and where to note when it ends.
func (b *Bus) request(now, earliest sim.Time) (answered sim.Time, end *sim.Time) {
	if b.oldestRead == len(b.reads) {
		b.reads = append(b.reads, 0)
	}
	end = &b.reads[b.oldestRead]
	if b.oldestRead++; b.oldestRead == int(b.timing.Value().maxReads) {
		b.oldestRead = 0
	}
	took := requestOverhead * b.timing.Value().kibTime >> 10
	b.toHost = max(b.toHost, now).Add(took)
	return max(earliest, *end).Add(took + b.timing.Value().readLatency), end
}

// NextRead returns the address of the bus's record that its next read will use, for prefetching.
func (b *Bus) NextRead() uintptr { return prefetch.At(b.reads, uint32(b.oldestRead)) }
