package perf

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// Run runs the test that [Command.Options] has returned, and prints each size's result as soon as it is known.
func (c *Command) Run(ctx context.Context, out io.Writer, o Options) error {
	s := sheet{out: out, gbits: c.ReportGigabits}
	s.banner(&o)
	row := s.bandwidth
	switch {
	case c.Explain:
		row = s.breakdown
	case o.Test.IsLatency() && o.Duration != 0:
		row = s.timedLatency
	case o.Test.IsLatency():
		row = s.latency
	}
	for _, o.Size = range o.sizes() {
		if err := cmp.Or(row(ctx, o), s.err); err != nil {
			return err
		}
	}
	s.rule()
	return s.err
}

// sizes returns those that are to be run. An atomic has only one.
func (o *Options) sizes() (sizes []uint32) {
	if !o.AllSizes || o.Test >= AtomicLatency {
		return []uint32{o.Size}
	}
	largest := uint32(8 << 20)
	if o.Transport == wire.UD {
		largest = uint32(o.MTU.Bytes())
	}
	for size := uint32(2); size <= largest; size *= 2 {
		sizes = append(sizes, size)
	}
	return sizes
}

// sheet prints results in perftest's columns, so that scripts which read those can read these.
type sheet struct {
	out    io.Writer
	gbits  bool
	headed bool
	err    error // The first in writing.
}

func (s *sheet) line(format string, args ...any) {
	if s.err == nil {
		_, s.err = fmt.Fprintln(s.out, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	}
}

func (s *sheet) rule() { s.line("%s", strings.Repeat("-", 87)) }

func (s *sheet) head(columns string) {
	if !s.headed {
		s.headed = true
		s.line("%s", columns)
	}
}

func (s *sheet) banner(o *Options) {
	cable, _ := o.Topology.CableAt(o.Client)
	link := cmp.Or(cable.Rate, o.Fabric.Link)
	model := cmp.Or(o.HCA.Model, hca.ModelFor(link.Speed))
	adapter := model.Adapter()
	if o.HCA.Tune != nil {
		o.HCA.Tune(&adapter)
	}
	const single, pair = " %-16s: %v", " %-16s: %-20v %-16s: %v"
	s.rule()
	s.line(" %s, simulated, from %s to %s", o.Test, report.Plain(o.Topology.Node(o.Client.Node).String()), report.Plain(o.Topology.Node(o.Server.Node).String()))
	s.line(pair, "Adapter", fmt.Sprintf("%v, PCIe %v", model, adapter.PCIe), "Link", link)
	s.line(pair, "Connection type", strings.ToUpper(o.Transport.String()), "Mtu", fmt.Sprintf("%d[B]", o.MTU.Bytes()))
	s.line(pair, "Max inline data", fmt.Sprintf("%d[B]", o.Inline), "BlueFlame", map[bool]string{true: "ON", false: "OFF"}[o.BlueFlame])
	if !o.Test.IsLatency() {
		b := o.bandwidth()
		s.line(pair, "TX depth", b.Depth, "Number of qps", b.QPCount)
		s.line(pair, "CQ Moderation", b.Moderation, "Post List", b.PostList)
		if b.Opcode == hca.Send {
			s.line(single, "RX depth", b.Receives)
		}
		if o.Test.Fetches() {
			s.line(single, "Outstand reads", o.Reads)
		}
		if o.Bidirectional {
			s.line(single, "Bidirectional", "ON")
		}
	}
	if o.Global {
		s.line(single, "GID index", "any")
	}
	s.rule()
}

func (s *sheet) latency(ctx context.Context, o Options) error {
	l, err := Latency(ctx, o)
	if err != nil {
		return err
	}
	const us = 1e6
	s.head(" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec]")
	s.line(" %-7d %-13d %-14.2f %-12.2f %-18.2f %-14.2f %-15.2f %-22.2f %.2f",
		o.Size, o.Iterations, l.Min*us, l.Max*us, l.Typical*us, l.Mean*us, l.Stdev*us, l.P99*us, l.P999*us)
	return nil
}

func (s *sheet) timedLatency(ctx context.Context, o Options) error {
	pings, err := pingsFor(ctx, o)
	if err != nil {
		return err
	}
	perSecond := float64(pings) / o.measured()
	microseconds := 1e6 / perSecond
	if !o.Test.Fetches() {
		microseconds /= 2
	}
	s.head(" #bytes        #iterations       t_avg[usec]    tps average")
	s.line(" %-13d %-17d %-14.2f %.2f", o.Size, pings, microseconds, perSecond)
	return nil
}

func (s *sheet) bandwidth(ctx context.Context, o Options) error {
	rates, err := Bandwidth(ctx, o)
	if err != nil {
		return err
	}
	unit, perMessage := "MiB/sec", float64(o.Size)/(1<<20)
	if s.gbits {
		unit, perMessage = "Gb/sec", float64(o.Size)*8/1e9
	}
	s.head(fmt.Sprintf(" #bytes     #iterations    %-19s %-22s MsgRate[Mpps]", "BW peak["+unit+"]", "BW average["+unit+"]"))
	s.line(" %-10d %-14d %-19.2f %-22.2f %.6f", o.Size, rates.Messages, rates.Peak*perMessage, rates.Average*perMessage, rates.Average/1e6)
	return nil
}

func (s *sheet) breakdown(ctx context.Context, o Options) error {
	b, err := Explain(ctx, o)
	if err != nil {
		return err
	}
	if s.headed {
		s.rule()
	}
	s.headed = true
	s.line(" %-20s %14s %7s", fmt.Sprintf("%d bytes", o.Size), "time[nsec]", "share")
	// To the picosecond, so that what is printed adds up.
	part := func(name string, d sim.Duration) {
		s.line(" %-20s %10d.%03d %6.1f%%", name, d/sim.Nanosecond, d%sim.Nanosecond, 100*d.Seconds()/b.Whole.Seconds())
	}
	part("post", b.Post)
	part(map[bool]string{true: "BlueFlame", false: "doorbell"}[b.BlueFlame], b.Announce)
	part("WQE fetch", b.WQEFetch)
	part("payload fetch", b.PayloadFetch)
	part("send pipeline", b.Send)
	part("wire", b.Wire)
	part("switch", b.Switch)
	part("delivery", b.Delivery)
	part("total", b.Whole)
	return nil
}
