package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/heap"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

type topoCheckFlags struct {
	routing, tables string
	roots           []string
}

func topoCheckCommand() *cobra.Command {
	var flags topoCheckFlags
	command := topoCommand(&cobra.Command{
		Use:   "check FILE",
		Short: "Route a topology, and look for unreachable ports, credit loops and uneven loads",
		Long: `Route a topology or load its tables, and say how evenly the routes load the links.

The exit status is 1 if there are unreachable ports, several subnets or a credit loop.`,
		Example: `  ibfab topo check site.topo
  ibfab topo check site.topo --routing updn --root 'spine-*'
  dump_fts | ibfab topo check site.topo --tables -`,
	}, func(cmd *cobra.Command, t *topo.Topology, _ *output.Guard) error {
		options, err := flags.options(t, cmd.Flags().Changed("routing"))
		if err != nil {
			return cli.UsageError(cmd, err)
		}
		if options.Engine == route.File {
			if options.Tables, err = flags.readTables(cmd, t); err != nil {
				return err
			}
			output.Warn(options.Tables.Warnings()...)
		}
		// Each switch's forwarding table has a byte for each node.
		if err := heap.MakeRoomFor(cmd.Context(), int64(len(t.OfType(wire.Switch)))*int64(t.Len())); err != nil {
			return err
		}
		plan, err := route.New(t, options)
		if err != nil {
			return err
		}
		output.Warn(plan.Warnings()...)
		found := plan.Check()
		return exit.FailedUnless(found.Passed(), output.PrintText(report.Routes(t, options.Engine, &found)))
	})
	command.Flags().StringVar(&flags.routing, "routing", "minhop", "the routing `ENGINE`: minhop, updn, ftree, or dragonfly_plus, which is the default for that generator")
	command.Flags().StringArrayVar(&flags.roots, "root", nil, "the top `SWITCHES` for updn and ftree, by name, GUID or glob; may be repeated")
	command.Flags().StringVar(&flags.tables, "tables", "", "judge the tables in this `FILE` from dump_fts, ibroute or OpenSM, in place of an engine's")
	return command
}

func (f *topoCheckFlags) options(t *topo.Topology, namesEngine bool) (options route.Options, err error) {
	if options.Engine, err = route.ParseEngine(f.routing); err != nil {
		return options, fmt.Errorf("--routing: %w", err)
	}
	switch {
	case f.tables == "" && options.Engine == route.File:
		return options, errors.New("--routing file needs --tables")
	case f.tables != "" && namesEngine && options.Engine != route.File:
		return options, fmt.Errorf("--tables takes the place of --routing %v; give one of them", options.Engine)
	case f.tables != "":
		options.Engine = route.File
	case !namesEngine:
		options.Engine = route.DefaultEngine(t)
	}
	if len(f.roots) > 0 && !options.Engine.HasRoots() {
		return options, fmt.Errorf("--root means nothing to %v; add --routing updn", options.Engine)
	}
	nodes, err := t.Select(f.roots...)
	if err != nil {
		return options, fmt.Errorf("--root: %w", err)
	}
	for _, n := range nodes {
		if n.Type() != wire.Switch {
			return options, fmt.Errorf("--root: %v is not a switch", n)
		}
		options.Roots = append(options.Roots, n.GUID())
	}
	return options, nil
}

func (f *topoCheckFlags) readTables(cmd *cobra.Command, t *topo.Topology) (*route.Tables, error) {
	if f.tables == "-" {
		return route.ReadTables("standard input", cmd.InOrStdin(), t, 0)
	}
	return route.ReadTablesFile(f.tables, t, 0)
}
