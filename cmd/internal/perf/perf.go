// Package perf runs perftest's latency and bandwidth tests between two hosts of a simulated fabric, and explains
// where one message's time goes. Each call builds a fresh testbed.
//
// Limitations: hosts have no jitter, and the two directions of a bidirectional test run on cores of their own.
package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// bench is the testbed of one test, and what its programs have recorded.
type bench struct {
	*testbed.Testbed
	client, server workload.End
	samples        []sim.Duration
	delivered      bool // A send or write of a bandwidth test has arrived.
	lossy          bool // The transport is not RC, so a request succeeds even if it does not arrive.
	failure        hca.Status
}

func newBench(o *Options) (*bench, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	return bringUp(o)
}

func bringUp(o *Options) (*bench, error) {
	options := testbed.Options{Fabric: o.Fabric, Node: func(_ *topo.Node, config *testbed.NodeConfig) { config.HCA = o.HCA }}
	options.Fabric.Threads = 0 // Both ends record in one place.
	bed, err := testbed.New(o.Topology, options)
	if err != nil {
		return nil, err
	}
	b := &bench{Testbed: bed, lossy: o.Transport != wire.RC}
	b.client = workload.End{HCA: bed.HCA(o.Client.Node), Port: o.Client.Port, Latencies: &b.samples, Recorder: b}
	b.server = workload.End{HCA: bed.HCA(o.Server.Node), Port: o.Server.Port, Latencies: &b.samples, Recorder: b}
	return b, bed.BringUp()
}

func (b *bench) Claim(wire.QPN)           {}
func (b *bench) Finish(status hca.Status) { b.failure = cmp.Or(b.failure, status) }

// runUntil goes on to a time, or until nothing is left to happen. It calls between every so often, and at the end.
func (b *bench) runUntil(ctx context.Context, end sim.Time, between func()) error {
	const events = 1 << 16
	for done := false; !done; between() {
		if err := ctx.Err(); err != nil {
			return err
		}
		done = b.Engine().Advance(end, events)
	}
	if b.failure != hca.Success {
		return fmt.Errorf("a request ended with %v; check that the hosts can reach each other, and in time for --qp-timeout", b.failure)
	}
	return nil
}

// run goes on to the end of a test of so many iterations.
func (b *bench) run(ctx context.Context) error {
	if err := b.runUntil(ctx, sim.Never, func() {}); err != nil {
		return err
	}
	b.Fabric().Check()
	if b.lossy && !b.delivered && len(b.samples) == 0 {
		return errors.New("no message arrived; check that the hosts can reach each other")
	}
	return nil
}

// runFor runs a test that has a duration, and returns how many messages it has completed between the margins. Take returns
// those since its last call. The margin at the end cannot change the figure, and so is not simulated.
func (b *bench) runFor(ctx context.Context, o *Options, take func() int64) (messages int64, err error) {
	// A test starts at time 0.
	if err := b.runUntil(ctx, sim.Time(o.Margin), func() { take() }); err != nil {
		return 0, err
	}
	err = b.runUntil(ctx, sim.Time(o.Duration-o.Margin), func() { messages += take() })
	if err == nil && (messages == 0 || b.lossy && !b.delivered && !o.Test.IsLatency()) {
		err = errors.New("no message arrived in the time; check that the hosts can reach each other, or raise --duration")
	}
	return messages, err
}
