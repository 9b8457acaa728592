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
	opIdle
	opChild
	opKill
	opExec // With a path.
	opTimer
	opRealPID
	opSimulatedPID
)

const (
	requestSize = 32
	longestTail = 4096
	helloFDs    = 2
	maxTimers   = 33
	hostSize    = 64

	keepTimer nanos = -1
)

var host = binary.NativeEndian

// nanos is a time or a duration as programs know it.
type nanos int64

func toNanos(d sim.Duration) nanos { return nanos(d / sim.Nanosecond) }

func (n nanos) duration() sim.Duration {
	if n > toNanos(math.MaxInt64) {
		return math.MaxInt64
	}
	return sim.Duration(max(n, 0)) * sim.Nanosecond
}

type request struct {
	op             operation
	id, signal     int
	flag           bool // In opHello the image is new; in opIdle a thread waits busily.
	time, interval nanos
	tail           []byte
	fds            []int
}

func decodeRequest(b []byte) request {
	return request{
		op:     operation(host.Uint32(b)),
		id:     int(int32(host.Uint32(b[4:]))),
		signal: int(host.Uint32(b[8:])),
		flag:   host.Uint32(b[12:]) != 0,
		time:   nanos(host.Uint64(b[16:])), interval: nanos(host.Uint64(b[24:])),
		tail: b[requestSize:],
	}
}

type reply struct {
	value     int64
	interval  nanos
	signalled bool
	identity  *identity // Only after opHello.
}

type identity struct {
	pid     pid
	seed    uint64
	outside [3]uint64
	host    string
}

func (r reply) append(b []byte, now sim.Time) []byte {
	var signalled uint64
	if r.signalled {
		signalled = 1
	}
	b = appendWords(b, uint64(toNanos(now.Sub(0))), uint64(r.value), uint64(r.interval), signalled)
	if id := r.identity; id != nil {
		var name [hostSize]byte
		copy(name[:hostSize-1], id.host)
		b = append(appendWords(appendWords(b, uint64(id.pid), id.seed), id.outside[:]...), name[:]...)
	}
	return b
}

func appendWords(b []byte, words ...uint64) []byte {
	for _, word := range words {
		b = host.AppendUint64(b, word)
	}
	return b
}
