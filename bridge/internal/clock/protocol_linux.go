package clock

import (
	"embed"
	"encoding/binary"
	"io/fs"
	"math"

	"github.com/ibfab/ibfab/sim"
)

//go:embed preload
var source embed.FS

// Source returns the C files of the library that programs must preload.
func Source() fs.FS {
	files, _ := fs.Sub(source, "preload") // The name is valid.
	return files
}

// The layouts of preload/clock.h. Each message is one packet, in the host's byte order.

type operation int32

const (
	opHello operation = iota // With the node's selector, the kill pipe and the watchlist.
	opIdle                   // With the addresses of the words that threads spin on.
	opChild
	opKill
	opExec // With a path.
	opTimer
	opRealPID
	opSimulatedPID
	opSpin    // With a thread's registers. The first of these and of opIdle with words brings the process's memory.
	opWakeAll // Has every process look again at what it waits for.
)

const (
	requestSize = 32
	longestTail = 4096
	helloFDs    = 2
	maxTimers   = 33
	hostSize    = 64

	keepTimer   nanos = -1
	notSpinning int64 = -1 // It is the reply to opSpin, in place of a count of words.
)

var byteOrder = binary.NativeEndian

// nanos is a time or a duration as programs know it.
type nanos int64

func toNanos(d sim.Duration) nanos { return nanos(d / sim.Nanosecond) }

func (n nanos) duration() sim.Duration {
	if n > toNanos(math.MaxInt64) {
		return math.MaxInt64
	}
	return sim.Duration(max(n, 0)) * sim.Nanosecond
}

// flags are those of a request. Their meaning depends on its operation.
type flags uint32

const (
	newImage flags = 1 // In opHello.
	busy     flags = 1 // In opIdle: a thread only burns time.
	idling   flags = 2 // In opIdle: a thread wants to hear of each message and completion that the device writes.
)

type request struct {
	op             operation
	id, signal     int
	flags          flags
	time, interval nanos
	resume         sim.Time // In opIdle it takes the place of interval: when a thread that is ahead of the engine can go on.
	tail           []byte
	fds            []int
}

func decodeRequest(b []byte) request {
	return request{
		op:     operation(byteOrder.Uint32(b)),
		id:     int(int32(byteOrder.Uint32(b[4:]))),
		signal: int(byteOrder.Uint32(b[8:])),
		flags:  flags(byteOrder.Uint32(b[12:])),
		time:   nanos(byteOrder.Uint64(b[16:])), interval: nanos(byteOrder.Uint64(b[24:])),
		resume: sim.Time(byteOrder.Uint64(b[24:])),
		tail:   b[requestSize:],
	}
}

type reply struct {
	value     int64
	interval  nanos
	signalled bool
	written   bool
	identity  *identity // Only after opHello.
	tail      []byte    // Only after opSpin.
}

type identity struct {
	pid     pid
	seed    uint64
	outside [3]uint64
	host    string
}

func (r reply) append(b []byte, now sim.Time) []byte {
	b = appendWords(b, uint64(now), uint64(r.value), uint64(r.interval))
	b = appendBool(appendBool(b, r.signalled), r.written)
	if id := r.identity; id != nil {
		var name [hostSize]byte
		copy(name[:hostSize-1], id.host)
		b = append(appendWords(appendWords(b, uint64(id.pid), id.seed), id.outside[:]...), name[:]...)
	}
	return append(b, r.tail...)
}

func appendBool(b []byte, set bool) []byte {
	if set {
		return byteOrder.AppendUint32(b, 1)
	}
	return byteOrder.AppendUint32(b, 0)
}

func appendWords(b []byte, words ...uint64) []byte {
	for _, word := range words {
		b = byteOrder.AppendUint64(b, word)
	}
	return b
}
