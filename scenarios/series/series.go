// Package series holds what a run's links and flows did over time. Its names may change in any release.
//
// Times count from time 0 of the scenario, so those of the bring-up are negative.
package series

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Options say what a run is to record. Recording changes nothing that happens in it.
type Options struct {
	// Every is the interval at which counters are sampled. With 0, it suits the run.
	Every sim.Duration
	// OnInterval, if not nil, borrows each interval in turn. With Every it gets them as they end, however many there are.
	// Otherwise it gets [Series.Intervals] at the end of the run. An error ends the run.
	OnInterval func(*topo.Topology, *Interval) error
	// Flows fills [Series.Flows] and [Interval.Delivered], and Paths the path of each.
	Flows, Paths bool
}

// Series is the record of one run. Its size does not grow with the run's length.
type Series struct {
	Topology *topo.Topology
	// Start is power-on, and End the end of the run.
	Start, End sim.Duration
	// Every is the usual length of an interval. It is doubled whenever there would be too many.
	Every sim.Duration
	// Intervals are in the order of time. Those in which nothing happened are left out.
	Intervals []Interval
	// Steps are those of the scenario, in its order.
	Steps []Step
	// Flows are in the order of their steps, sources and destinations.
	Flows []Flow
	// Marks are in the order of time.
	Marks []Mark
	// Outages has both ends of each link that was down at some time from time 0 on, and when, in the order of time.
	// If a link went down very often, the outages that were closest together count as one.
	Outages map[topo.Endpoint][]Outage
	// Slow has both ends of each link that ran below its cable's rate or that of its neighbours.
	Slow []topo.Endpoint
}

// Outage lasts from when a link goes down until it is Active again, or the run ends.
type Outage struct {
	From, Until sim.Duration
}

// Interval is what happened in a stretch of time. It starts at a multiple of [Series.Every], and is that long. But the bring-up
// is one interval, so is a stretch in which packets only waited, and the last one ends with the run.
type Interval struct {
	Start, Length sim.Duration
	// Lanes has those that sent, waited, dropped or marked, in the order of node, port and VL.
	Lanes []Lane
	// Delivered has the steps that moved data, in their order.
	Delivered []Delivery
}

// Lane is what one virtual lane of a port did in an interval.
type Lane struct {
	Port topo.Endpoint
	// Bytes and Packets count what began to leave, from LRH to VCRC.
	Bytes, Packets uint64
	// Busy is the time for which the lane had the link, and Wait that for which its next packet lacked credit.
	Busy, Wait sim.Duration
	// Queue is the most bytes that waited behind the lane's next packet.
	Queue uint32
	// Drops counts the packets that the port dropped, coming in or going out, and Marks those on which it set FECN.
	Drops, Marks uint32
	VL           wire.VL
}

// Delivery is the data that a step moved in an interval. A message counts when all of it has arrived, and a segment of RMPP when it is first sent.
type Delivery struct {
	Step  int // A place in [Series.Steps].
	Bytes int64
}

// Step is when a step ran.
type Step struct {
	ID string
	// Started is false for a step that was skipped, or whose time never came.
	Started    bool
	Start, End sim.Duration
	// Ranks has those of a collective or a replay, in their order.
	Ranks []Rank
}

// Rank is how one rank of a job spent its time. Ranks wait for each other, so a straggler shows in its work and not in its end.
type Rank struct {
	Port topo.Endpoint
	// Computing is its own work, and Sending the time for which its adapter had data that was not yet acknowledged.
	Computing, Sending sim.Duration
}

// Flow is what one step moved from one port to another.
type Flow struct {
	Step     int // A place in [Series.Steps].
	From, To topo.Endpoint
	// Bytes and Messages count what was delivered.
	Bytes, Messages int64
	// Start is when the first message was posted, and Duration the time from then until the last was delivered.
	// If none was, they are the step's start and 0.
	Start, Duration sim.Duration
	// Path is in the form that docs/diagnosis.md describes.
	Path string
}

// Mark is something that happened to the fabric.
type Mark struct {
	Kind MarkKind
	// At is when it happened. Where there are very many of a kind, a mark stands for Count of them, the last at Until.
	At, Until sim.Duration
	Count     int
	// Text says what happened, in a few words.
	Text string
	// Port is where, if it was at one port.
	Port *topo.Endpoint
}

// MarkKind says what a [Mark] stands for.
type MarkKind string

// The kinds of mark.
const (
	FaultBegins MarkKind = "fault"     // A fault begins. Text is its id.
	FaultEnds   MarkKind = "fault_end" // It is undone.
	FaultActs   MarkKind = "fault_act" // It acts on a packet.
	LinkDown    MarkKind = "link_down"
	LinkUp      MarkKind = "link_up"
	Sweep       MarkKind = "sweep"   // A subnet manager has ended a sweep, and the subnet is up.
	Reroute     MarkKind = "reroute" // Forwarding tables begin to change.
	Deadlock    MarkKind = "deadlock"
)
