// Package job runs the ranks of a parallel program, each on the node of its adapter. Its names may change in any release.
//
// A [Program] gives each rank a [Graph] of sends, receives and computations. A [Schedule] is one that is written out in full,
// as in a trace; package collective generates its graphs as they run. [Start] connects the ranks at a stop, and from then on
// they affect each other only by messages: over RC connections between hosts, and over [HostLinks] within one.
// [Costs] holds what the communication library adds to that.
//
// Limitations: messages have lengths and no contents. A rank answers the messages of a protocol even while it computes,
// as if its library had a thread for that.
package job

import (
	"iter"
	"math"

	"github.com/ibfab/ibfab/sim"
)

type (
	// Rank numbers the processes of a job from 0.
	Rank int32
	// Tag tells apart the messages from one rank to another.
	Tag uint32
	// CPU numbers the processors of one rank. Each does one thing at a time, in the order that the things became ready.
	CPU uint16
	// Channel tells apart the connections from one rank to another.
	Channel uint16
	// OpID is a graph's own name for an operation.
	OpID uint32
)

// What a receive may name in place of one rank or one tag.
const (
	AnyRank Rank = -1
	AnyTag  Tag  = math.MaxUint32
)

// MaxSize is the size of the largest message, in bytes.
const MaxSize = 1 << 40

// Kind says what an operation does.
type Kind uint8

// The kinds of operation.
const (
	Send    Kind = iota
	Receive      // It takes the oldest message that fits its peer and its tag, whatever the size.
	Compute
	Copy // It moves bytes within the rank's memory.
)

// Op is a vertex of a rank's graph.
type Op struct {
	ID   OpID
	Kind Kind
	CPU  CPU

	Peer    Rank
	Tag     Tag     // A graph's tags are below 2^29, or [AnyTag] in a receive.
	Channel Channel // Of a send.
	// Offset and Size say which bytes of the rank's buffer are sent, received or copied.
	Offset, Size int64
	// Reduce has a receive combine the data with that in the buffer, and not replace it.
	Reduce bool

	Time sim.Duration // Of a computation.
	// Awaited has the graph told when the operation starts.
	Awaited bool
	// Label, if not empty, names the operation in reports.
	Label string
}

// Graph orders the operations of one rank. Each method calls ready for those that may now start.
// An iteration is over when all that were ready have ended.
type Graph interface {
	Begin(ready func(Op))
	Started(op OpID, ready func(Op))
	Ended(op OpID, ready func(Op))
}

// Connection carries the messages of one channel from one rank to another, in order.
type Connection struct {
	From, To Rank
	Channel  Channel
	// Via is the rank whose adapter the messages leave by, if To is on another host. It is From, or another rank of its host.
	Via Rank
	// Slots is how many messages may be sent before the first of them has been received.
	Slots int
	// Unlimited lets the sender go on without waiting for a slot. Slots is then only the burst that the receiver prepares for.
	Unlimited bool
}

// Program is what all ranks of a job do in one iteration.
type Program interface {
	Ranks() int
	// Connections yields each that a send will use, once.
	Connections() iter.Seq[Connection]
	// Graph returns a new graph, which only its rank will use.
	Graph(Rank) Graph
}
