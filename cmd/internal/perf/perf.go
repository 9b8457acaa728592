// Package perf runs perftest's latency and bandwidth tests between two hosts of a simulated fabric, and explains
// where one message's time goes. Each call builds a fresh testbed.
//
// Limitations: every request is posted alone, there is no warm-up, and hosts have no jitter.
package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// Options describes a test. [Usual] fills them in as perftest does.
type Options struct {
	Test       Test
	Transport  wire.Transport
	Size       uint32
	Iterations int // For each QP.
	Inline     int // Sends and writes up to this size are inline.
	MTU        wire.MTU
	SL         wire.SL
	BlueFlame  bool
	Reads      uint8 // Outstanding reads and atomics.

	// These are for bandwidth tests.
	Depth         int // Outstanding requests for each QP.
	QPCount       int
	Bidirectional bool

	Topology       *topo.Topology
	Client, Server topo.Endpoint
	Fabric         fabric.Config
	HCA            hca.Config // Of both hosts.
}

// Usual returns perftest's defaults for a test. The fabric is left for the caller to give.
func Usual(test Test, transport wire.Transport, mtu wire.MTU) Options {
	o := Options{Test: test, Transport: transport, MTU: mtu, Iterations: 1000, BlueFlame: true, Reads: hca.MaxReads, Depth: 128, QPCount: 1}
	m := o.message()
	if test.IsLatency() {
		o.Size, o.Inline = m.UsualSize(workload.UsualPingSize), m.UsualInline()
	} else {
		o.Size = m.UsualSize(workload.UsualStreamSize)
	}
	if test == WriteBandwidth {
		o.Iterations = 5000
	}
	return o
}

// Chain makes the fabric two hosts with so many switches in a row between them, or none.
func (o *Options) Chain(switches int) (err error) {
	const maxSwitches = 62 // A subnet is at most 63 links across.
	if switches < 0 || switches > maxSwitches {
		return fmt.Errorf("there cannot be %d switches between the hosts; use 0 to %d", switches, maxSwitches)
	}
	var names []string
	links := []topo.Link{{A: "client", PortA: 1}}
	for i := range switches {
		names = append(names, "switch-"+strconv.Itoa(i))
		links[i].B, links[i].PortB = names[i], 1
		links = append(links, topo.Link{A: names[i], PortA: 2})
	}
	links[switches].B, links[switches].PortB = "server", 1
	o.Topology, err = topo.Cables(names, links)
	o.Client, o.Server = topo.Endpoint{Node: 0, Port: 1}, topo.Endpoint{Node: 1, Port: 1}
	return err
}

func (o *Options) message() workload.Message {
	return workload.Message{
		Opcode: o.Test.opcode(), Transport: o.Transport, Size: o.Size, Inline: o.Inline, BlueFlame: o.BlueFlame, MTU: o.MTU, SL: o.SL,
		Timeout: workload.UsualTimeout, Retries: workload.UsualRetries, Reads: o.Reads,
	}
}

// mostMessages is perftest's own bound, or else what this process has the memory for.
func mostMessages() int64 {
	const perftests, bytesPerMessage = 100_000_000, 64
	return min(perftests, memory.Limit()/bytesPerMessage)
}

// Check returns what is wrong with the options, or nil.
func (o *Options) Check() error {
	switch {
	case o.Test > AtomicBandwidth || !o.MTU.Valid() || o.Topology == nil:
		return errors.New("the options need a test, an MTU and a fabric; start from Usual and Chain")
	case o.Size > hca.MaxMessage:
		return fmt.Errorf("a message of %d bytes is too long; send at most %d", o.Size, hca.MaxMessage)
	case o.Iterations < 1 || o.Depth < 1 || o.QPCount < 1 || o.Depth > hca.MaxRequests/o.QPCount:
		return fmt.Errorf("iterations, depth and QPs must be above 0, and depth times QPs at most %d", hca.MaxRequests)
	case int64(o.Iterations) > mostMessages()/int64(o.QPCount):
		return fmt.Errorf("the times of so many messages cannot be kept; iterations times QPs can be at most %d here", mostMessages())
	case o.Inline < 0 || o.Reads < 1 || o.Reads > hca.MaxReads || int(o.SL) >= len(wire.SLToVL{}):
		return fmt.Errorf("the inline size must not be negative, outstanding reads are 1 to %d, and the SL is 0 to 15", hca.MaxReads)
	case o.Client.Node == o.Server.Node:
		return errors.New("the client and the server are one node; choose two")
	}
	for _, end := range []topo.Endpoint{o.Client, o.Server} {
		if node := o.Topology.Node(end.Node); node.Type() == wire.Switch {
			return fmt.Errorf("%v is a switch, which has no verbs; choose a CA", node)
		}
	}
	m := o.message()
	conflict := m.Check()
	if o.Test.IsLatency() {
		conflict = m.CheckPingPong()
	}
	if conflict != nil {
		return conflict
	}
	return nil
}

// bench is the testbed of one test, and what its programs have recorded.
type bench struct {
	*testbed.Testbed
	client, server workload.End
	samples        []sim.Duration
	failure        hca.Status
}

func newBench(o *Options) (*bench, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	options := testbed.Options{Fabric: o.Fabric, Node: func(_ *topo.Node, config *testbed.NodeConfig) { config.HCA = o.HCA }}
	options.Fabric.Threads = 0 // Both ends record in one place.
	bed, err := testbed.New(o.Topology, options)
	if err != nil {
		return nil, err
	}
	b := &bench{Testbed: bed}
	b.client = workload.End{HCA: bed.HCA(o.Client.Node), Port: o.Client.Port, Latencies: &b.samples, Recorder: b}
	b.server = workload.End{HCA: bed.HCA(o.Server.Node), Port: o.Server.Port, Latencies: &b.samples, Recorder: b}
	return b, bed.BringUp()
}

func (b *bench) Claim(wire.QPN)           {}
func (b *bench) Finish(status hca.Status) { b.failure = cmp.Or(b.failure, status) }

// run goes on until nothing is left to happen.
func (b *bench) run(ctx context.Context) error {
	const slice = 1 << 16
	for !b.Engine().Advance(sim.Never, slice) {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	b.Fabric().Check()
	switch {
	case b.failure != hca.Success:
		return fmt.Errorf("a request ended with %v; check that the hosts can reach each other", b.failure)
	case len(b.samples) == 0:
		return errors.New("no message arrived; check that the hosts can reach each other")
	}
	return nil
}
