package fabric_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// permutation has each host of a fat tree send full packets to another for ever.
func permutation(t require.TestingT, k, threads int) *rig {
	r := newRig(t, must(topo.FatTree(k)), fabric.Config{Threads: threads})
	cas, rand := r.Topology().OfType(wire.CA), sim.NewRand(1)
	for i := len(cas) - 1; i > 0; i-- {
		j := rand.Below(uint64(i))
		cas[i], cas[j] = cas[j], cas[i]
	}
	for i, spec := range cas {
		from, to := r.hosts[spec.ID()], r.hosts[cas[(i+1)%len(cas)].ID()]
		from.node.Attach(fabric.Hooks{Packets: endless{from, to}})
		from.send(to, 1, wire.MaxPayload)
	}
	return r
}

// endless is a host that sends another packet whenever one leaves.
type endless struct{ from, to *host }

func (endless) Arrive(in *fabric.Port, packet *fabric.Packet) { in.Consume(packet, 0) }

func (e endless) Leave(*fabric.Port, *fabric.Packet, sim.Time) { e.from.send(e.to, 1, wire.MaxPayload) }

func (r *rig) runFor(d sim.Duration) { r.Engine().Run(r.Engine().Now().Add(d)) }

func TestPacketsAllocateNothingOnceUnderWay(t *testing.T) {
	r := permutation(t, 4, 1)
	seen := 0
	r.Observe(fabric.On(fabric.Tx, fabric.Rx), func(*fabric.Event) { seen++ })
	r.runFor(2 * sim.Millisecond)
	before := seen
	assert.Zero(t, testing.AllocsPerRun(5, func() { r.runFor(sim.Millisecond) }))
	assert.Greater(t, seen-before, 100_000)
}

func BenchmarkPermutation(b *testing.B) {
	for _, k := range []int{8, 16, 32} {
		for _, threads := range []int{0, 1, 2} {
			b.Run(fmt.Sprintf("k=%d/threads=%d", k, threads), func(b *testing.B) {
				r := permutation(b, k, threads)
				for b.Loop() {
					r.runFor(20 * sim.Microsecond)
				}
				hops := float64(r.Totals().DataPacketHops)
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/hops, "ns/hop")
				b.ReportMetric(float64(r.Engine().Events())/hops, "events/hop")
			})
		}
	}
}

// BenchmarkFaults has one host send 10,000 packets past faults that each wait for a packet of their own.
func BenchmarkFaults(b *testing.B) {
	for _, by := range []string{"psn", "skip"} {
		for _, faults := range []uint64{1000, 10_000} {
			b.Run(fmt.Sprintf("by=%s/faults=%d", by, faults), func(b *testing.B) {
				for b.Loop() {
					r, from, to := star(b, "4xEDR", "4xEDR")
					for i := range faults {
						spec := fabric.PacketFault{Harm: fabric.Lose, Match: fabric.Matcher{}.Where(fabric.NodeField, uint64(from.node.Index())), Times: 1}
						if spec.Skip = i; by == "psn" {
							spec.Match, spec.Skip = spec.Match.Where(fabric.PSNField, i), 0
						}
						r.start(fmt.Sprint(i), spec)
					}
					from.send(to, 10_000, 64)
					r.finish()
				}
			})
		}
	}
}
