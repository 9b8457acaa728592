package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/perf"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
)

// perfFlags holds the command line of "ibfab perf". The short flags are perftest's.
type perfFlags struct {
	given perf.Options // The numbers, of which those that were given replace the test's usual ones.

	all, gbits, explain, noBlueFlame bool
	mtu, switches                    int
	sl                               uint8
	connection, link                 string
	adapter, pcie, driver            string
	topology, from, to               string
}

// ignoredByPerf is the help of the flags by which perftest finds its way round a real host.
const ignoredByPerf = "ignored, so that a perftest command can be pasted"

func perfCommand(f *perfFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "perf TEST",
		Short: "Run one of perftest's latency or bandwidth tests between two simulated hosts",
		Long: `Run one of perftest's latency or bandwidth tests between two simulated hosts.

TEST is send_lat, write_lat, read_lat, atomic_lat, send_bw, write_bw, read_bw or atomic_bw.
The hosts are joined by one switch, unless --switches or --topology says otherwise.`,
		Example: `  ibfab perf write_lat -a --link 4xQDR -m 2048
  ibfab perf send_bw -c UD --report_gbits
  ibfab perf write_lat -s 256 --explain`,
		Args: cli.Needs("the name of one test, such as write_lat", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := f.options(cmd, args[0])
			if err != nil {
				return err
			}
			warnOfIgnoredFlags(cmd)
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			if err = f.run(ctx, cmd, o); errors.Is(err, context.Canceled) {
				return exit.ErrInterrupted
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Uint32VarP(&f.given.Size, "size", "s", 0, "`bytes` in a message (default 2 for latency, 65536 for bandwidth)")
	flags.BoolVarP(&f.all, "all", "a", false, "run every size from 2 bytes to 8 MiB, or on UD to the MTU")
	flags.IntVarP(&f.given.Iterations, "iters", "n", 0, "messages for each size and QP (default 1000; 5000 for write_bw)")
	flags.IntVarP(&f.given.Inline, "inline_size", "I", 0, "most `bytes` sent inline (default 236 for send_lat, 220 for write_lat, 188 on UD; else 0)")
	flags.IntVarP(&f.mtu, "mtu", "m", wire.MTU4096.Bytes(), "most `bytes` of payload in a packet")
	flags.StringVarP(&f.connection, "connection", "c", "RC", "transport: RC, UC or UD")
	flags.IntVarP(&f.given.Depth, "tx-depth", "t", 128, "outstanding requests for each QP of a bandwidth test")
	flags.IntVarP(&f.given.QPCount, "qp", "q", 1, "QPs of a bandwidth test")
	flags.BoolVarP(&f.given.Bidirectional, "bidirectional", "b", false, "measure bandwidth both ways at once")
	flags.Uint8VarP(&f.given.Reads, "outs", "o", hca.MaxReads, "outstanding reads and atomics")
	flags.Uint8VarP(&f.sl, "sl", "S", 0, "service level")
	flags.BoolVar(&f.gbits, "report_gbits", false, "give bandwidth in Gb/sec instead of MiB/sec")
	flags.BoolVar(&f.explain, "explain", false, "show where one message of a latency test spends its time")
	flags.StringVar(&f.link, "link", topo.DefaultRate().String(), "`rate` of cables that state none")
	flags.IntVar(&f.switches, "switches", 1, "switches between the hosts; 0 is back to back")
	flags.StringVar(&f.adapter, "adapter", "", "cx2 to cx7 (default: the usual one for the link)")
	flags.StringVar(&f.pcie, "pcie", "", "the adapter's `slot`, such as 3x8 (default: the adapter's)")
	flags.StringVar(&f.driver, "driver", hca.User.String(), "user or kernel-2012")
	flags.BoolVar(&f.noBlueFlame, "no-blueflame", false, "ring the doorbell for every post")
	flags.StringVar(&f.topology, "topology", "", "run on the fabric in this `file`")
	flags.StringVar(&f.from, "from", "ca.first", "the client's `node`")
	flags.StringVar(&f.to, "to", "ca.last", "the server's `node`")
	flags.BoolP("CPU-freq", "F", false, ignoredByPerf)
	flags.StringP("ib-dev", "d", "", ignoredByPerf)
	flags.Uint8P("ib-port", "i", 0, ignoredByPerf)
	flags.Uint8P("gid-index", "x", 0, ignoredByPerf)
	flags.BoolP("rdma_cm", "R", false, ignoredByPerf)
	cmd.MarkFlagsMutuallyExclusive("size", "all")
	cmd.MarkFlagsMutuallyExclusive("switches", "topology")
	return cmd
}

func warnOfIgnoredFlags(cmd *cobra.Command) {
	for _, short := range []string{"F", "d", "i", "x", "R"} {
		if cmd.Flags().ShorthandLookup(short).Changed {
			output.Warn(fmt.Errorf("-%s means nothing on a simulated host, and is ignored", short))
		}
	}
}

// pick returns the one among things that prints as a flag's value, in either case.
func pick[T any](flag, value string, things ...T) (T, error) {
	names := make([]string, len(things))
	for i, thing := range things {
		if names[i] = fmt.Sprint(thing); strings.EqualFold(names[i], value) {
			return thing, nil
		}
	}
	return things[0], fmt.Errorf("--%s cannot be %q; use one of %s", flag, value, strings.Join(names, ", "))
}

func (f *perfFlags) options(cmd *cobra.Command, name string) (perf.Options, error) {
	test, testErr := perf.ParseTest(name)
	transport, transportErr := pick("connection", f.connection, wire.RC, wire.UC, wire.UD)
	mtu, mtuErr := wire.MTUOf(f.mtu)
	if err := cmp.Or(testErr, transportErr, mtuErr); err != nil {
		return perf.Options{}, err
	}
	o, given := perf.Usual(test, transport, mtu), cmd.Flags().Changed
	if given("size") {
		o.Size = f.given.Size
	}
	if given("iters") {
		o.Iterations = f.given.Iterations
	}
	if given("inline_size") {
		o.Inline = f.given.Inline
	}
	o.Depth, o.QPCount, o.Bidirectional, o.Reads = f.given.Depth, f.given.QPCount, f.given.Bidirectional, f.given.Reads
	o.SL, o.BlueFlame = wire.SL(f.sl), !f.noBlueFlame
	switch {
	case test.IsLatency() && (given("qp") || given("bidirectional")):
		return o, errors.New("--qp and --bidirectional are for bandwidth tests; leave them out")
	case !test.IsLatency() && f.explain:
		return o, errors.New("--explain follows the message of a latency test; choose one, such as write_lat")
	}
	if err := cmp.Or(f.setAdapter(&o.HCA), f.setFabric(&o)); err != nil {
		return o, err
	}
	return o, o.Check()
}

func (f *perfFlags) setAdapter(config *hca.Config) (err error) {
	if config.Driver, err = pick("driver", f.driver, hca.User, hca.Kernel2012); err != nil {
		return err
	}
	if f.adapter != "" {
		if config.Model, err = pick("adapter", f.adapter, hca.Models()...); err != nil {
			return err
		}
	}
	if f.pcie != "" {
		slot, err := hca.ParsePCIe(f.pcie)
		config.Tune = func(a *hca.Adapter) { a.PCIe = slot }
		return err
	}
	return nil
}

func (f *perfFlags) setFabric(o *perf.Options) (err error) {
	if o.Fabric.Link, err = wire.ParseLinkRate(f.link); err != nil {
		return err
	}
	if f.topology == "" {
		err = o.Chain(f.switches)
	} else {
		o.Topology, err = topo.ReadFile(f.topology)
	}
	if err != nil {
		return err
	}
	if o.Client, err = o.Topology.SelectProgramPort(f.from); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if o.Server, err = o.Topology.SelectProgramPort(f.to); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	return nil
}

// sizes returns those that are to be run. As in perftest, an atomic has only one.
func (f *perfFlags) sizes(o *perf.Options) (sizes []uint32) {
	if !f.all || o.Test >= perf.AtomicLatency {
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

// run prints each size's result as soon as it is known.
func (f *perfFlags) run(ctx context.Context, cmd *cobra.Command, o perf.Options) error {
	sheet := perfSheet{out: cmd.OutOrStdout(), gbits: f.gbits}
	sheet.banner(&o)
	row := sheet.bandwidth
	switch {
	case f.explain:
		row = sheet.breakdown
	case o.Test.IsLatency():
		row = sheet.latency
	}
	for _, o.Size = range f.sizes(&o) {
		if err := cmp.Or(row(ctx, o), sheet.err); err != nil {
			return err
		}
	}
	sheet.rule()
	return sheet.err
}
