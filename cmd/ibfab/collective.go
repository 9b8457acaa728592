package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/nccltests"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

// collectiveFlags holds the command line of "ibfab collective".
type collectiveFlags struct {
	load          cli.LoadFlags
	bench         nccltests.Bench
	table         nccltests.Table
	iterations    int
	hosts, rails  int
	link, routing string
}

// stepFlags are those that pass their value to the key of the same name in the step collective.
var stepFlags = [][2]string{
	{"algorithm", "ring, tree, recursive_doubling or pairwise (default: ring where it suits)"},
	{"library", "nccl or mpi (default nccl)"},
	{"protocol", "simple, ll128 or ll (default: the fastest)"},
	{"channels", "how many rings or pairs of trees NCCL has (default: one for each rail)"},
}

func collectiveCommand() *cobra.Command {
	c := &collectiveFlags{table: nccltests.Table{First: 32 << 20, Last: 32 << 20, Step: 1 << 20}}
	cmd := &cobra.Command{
		Use:   "collective OP",
		Short: "Time a collective operation over a range of sizes, and print nccl-tests' table",
		Long: `Time a collective operation over a range of sizes, and print nccl-tests' table.

OP is allreduce, allgather, reduce_scatter, alltoall, broadcast or barrier, or a name such as all_reduce_perf.
Each adapter has one rank. The hosts share one switch for each rail, unless --topology names a topology file, or a
scenario whose topology, nodes, subnet and faults are used.`,
		Example: `  ibfab collective allreduce -b 8 -e 8M -f 4
  ibfab collective alltoall -b 1M -e 16M -f 4 -n 2 --hosts 4 --rails 8 --link 4xNDR
  ibfab collective allreduce --topology site.topo --routing ftree --ranks ca.0..1`,
		Args: cli.Needs("the name of one operation, such as allreduce", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(&c.table.First, "minbytes", "b", "the first size in `bytes`, such as 8, 64K or 1G")
	flags.VarP(&c.table.Last, "maxbytes", "e", "the last size in `bytes`")
	flags.VarP(&c.table.Step, "stepbytes", "i", "`bytes` from one size to the next")
	flags.IntVarP(&c.table.Factor, "stepfactor", "f", 1, "multiply by this from one size to the next, in place of --stepbytes")
	flags.IntVarP(&c.iterations, "iters", "n", 20, "iterations for each size")
	flags.IntVarP(&c.table.Root, "root", "r", 0, "the `rank` that a broadcast comes from")
	flags.StringVarP(&c.table.Type, "datatype", "d", "float", "the type whose elements the table counts")
	flags.StringVarP(&c.table.Reduction, "op", "o", "sum", "the reduction that the table names; all cost the same")
	for _, flag := range [][2]string{{"ngpus", "g"}, {"nthreads", "t"}, {"warmup_iters", "w"}, {"check", "c"}} {
		flags.StringP(flag[0], flag[1], "", "ignored, so that a command line of nccl-tests can be pasted")
	}
	for _, flag := range stepFlags {
		flags.String(flag[0], "", flag[1])
	}
	flags.StringArrayVar(&c.bench.Ranks, "ranks", nil, "a `selector` of the adapters; may be repeated (default ca.*)")
	flags.IntVar(&c.hosts, "hosts", 8, "how many hosts there are")
	flags.IntVar(&c.rails, "rails", 1, "adapters in each host")
	flags.StringVar(&c.link, "link", "", "`rate` of cables that state none (default 4xEDR)")
	flags.StringVar(&c.routing, "routing", "", "the routing `engine` (default minhop)")
	c.load.Add(cmd)
	flags.Lookup("topology").Usage = "run on the fabric in `FILE`, which is a topology or a scenario"
	flags.IntVar(&c.bench.Run.Threads, "threads", 1, "use `N` threads")
	flags.BoolVar(&c.bench.Run.AllowExec, "allow-exec", false, "let the scenario bring its subnet up with OpenSM")
	cmd.MarkFlagsMutuallyExclusive("topology", "hosts")
	cmd.MarkFlagsMutuallyExclusive("topology", "rails")
	return cmd
}

func (c *collectiveFlags) run(cmd *cobra.Command, operation string) error {
	if err := c.settle(cmd, operation); err != nil {
		return cli.UsageError(cmd, err)
	}
	if err := c.readFabric(cmd); err != nil {
		return err
	}
	ctx, stop := cli.Interruptible(cmd.Context())
	defer stop()
	notes, err := c.table.Write(ctx, cmd.OutOrStdout(), &c.bench)
	for _, note := range notes {
		cmd.PrintErrln("note:", report.Plain(note))
	}
	if failure, failed := errors.AsType[*nccltests.StepError](err); failed {
		cmd.PrintErrln(report.PlainLines(failure.Error()))
		return exit.ErrFailed
	}
	if errors.Is(err, context.Canceled) {
		return exit.ErrInterrupted
	}
	return err
}

// settle checks the flags, and gives the step its keys.
func (c *collectiveFlags) settle(cmd *cobra.Command, operation string) (err error) {
	b := &c.bench
	if b.Operation, err = nccltests.ParseOperation(operation); err != nil {
		return err
	}
	if b.Load, err = c.load.Options(cmd); err != nil {
		return err
	}
	if b.Run.Threads < 1 || b.Run.Threads > mostThreads {
		return fmt.Errorf("--threads must be 1 to %d", mostThreads)
	}
	b.Keys = map[string]string{"iterations": strconv.Itoa(c.iterations), "root": strconv.Itoa(c.table.Root)}
	for _, names := range stepFlags {
		if flag := cmd.Flags().Lookup(names[0]); flag.Changed {
			b.Keys[flag.Name] = flag.Value.String()
		}
	}
	return c.table.Check()
}

func (c *collectiveFlags) readFabric(cmd *cobra.Command) (err error) {
	b := &c.bench
	if !cli.IsScenario(b.Load.Topology) {
		b.Path = "the command line"
		b.Fabric, err = nccltests.FabricText(c.hosts, c.rails, c.link, c.routing)
		return err
	}
	if c.link != "" || c.routing != "" {
		return cli.UsageError(cmd, errors.New("a scenario has its own link and routing; leave out --link and --routing"))
	}
	b.Path, b.Load.Topology = b.Load.Topology, ""
	s, err := scenarios.Load(b.Path, b.Load)
	if err == nil {
		b.Fabric = s.Source()
	}
	return err
}
