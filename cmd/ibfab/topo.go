package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/library"
)

func init() {
	command := &cobra.Command{
		Use:   "topo",
		Short: "Count, export, check or draw a topology",
		Long: `Count, export, check or draw a topology.

FILE is the output of ibnetdiscover or a net file of ibsim, and "-" is standard input.
It may also be a scenario (FILE.yaml, or a name from "ibfab list"), of which only the topology is used.`,
		Example: "  ibnetdiscover | ibfab topo info -",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, fmt.Errorf("%s needs one of info, export, check and draw", cmd.Name()))
		},
	}
	command.AddCommand(topoInfoCommand(), topoExportCommand(), topoCheckCommand(), topoDrawCommand())
	root.AddCommand(command)
}

// topoCommand completes a command whose one argument is a topology.
func topoCommand(command *cobra.Command, run func(*cobra.Command, *topo.Topology) error) *cobra.Command {
	var load loadFlags
	command.Flags().StringArrayVar(&load.set, "set", nil, "pin a scenario's variable, as in `VAR=VALUE`; may be repeated")
	command.Args = needs("one topology file or scenario", cobra.ExactArgs(1))
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if output := cmd.Flag("output"); output != nil && replacesAny(output.Value.String(), args) {
			return fmt.Errorf("--output %s would replace the input; name another file", output.Value)
		}
		t, err := readTopoArgument(cmd, args[0], &load)
		if err != nil {
			return err
		}
		return run(cmd, t)
	}
	return command
}

func readTopoArgument(cmd *cobra.Command, path string, load *loadFlags) (t *topo.Topology, err error) {
	_, inLibrary := library.Text(path)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".yaml" || extension == ".yml" || inLibrary && !isRegular(path):
		return scenarioTopology(cmd, path, load)
	case len(load.set) > 0:
		return nil, usageError(cmd, errors.New("--set is for a scenario, and this is a topology file"))
	case path == "-":
		t, err = topo.Read("standard input", cmd.InOrStdin())
	default:
		t, err = topo.ReadFile(path)
	}
	if err == nil {
		printWarnings(cmd, t.Warnings())
	}
	return t, err
}

// scenarioTopology returns the topology that all points of a scenario share. Its "link" becomes the default of --link.
func scenarioTopology(cmd *cobra.Command, path string, load *loadFlags) (*topo.Topology, error) {
	loaded, err := load.scenarios(cmd, []string{path})
	if err != nil {
		return nil, err
	}
	link := cmd.Flags().Lookup("link")
	var shared *topo.Topology
	var sharedRate wire.LinkRate
	for i, point := range loaded[0].Points() {
		t, rate, err := point.Topology()
		if err != nil {
			return nil, err
		}
		if i > 0 && (t != shared || rate != sharedRate && link != nil && !link.Changed) {
			return nil, input.Position{File: path}.Errorf("the sweep has several topologies").Remedy("pin one with --set")
		}
		shared, sharedRate = t, rate
	}
	if link != nil && !link.Changed {
		err = link.Value.Set(sharedRate.String())
	}
	return shared, err
}

func topoExportCommand() *cobra.Command {
	var path, link string
	command := topoCommand(&cobra.Command{
		Use:     "export FILE",
		Short:   "Write a topology as ibnetdiscover would, in a form that ibsim loads",
		Example: "  ibfab topo export site.net -o site.topo",
	}, func(cmd *cobra.Command, t *topo.Topology) error {
		rate, err := wire.ParseLinkRate(link)
		if err != nil {
			return usageError(cmd, fmt.Errorf("--link: %w", err))
		}
		return writeWhole(path, func(w io.Writer) error { return t.Export(w, rate) })
	})
	command.Flags().StringVarP(&path, "output", "o", "-", "write to `FILE`")
	command.Flags().StringVar(&link, "link", topo.DefaultRate().String(), "the `RATE` of cables that state none, unless a scenario gives it")
	return command
}

func topoDrawCommand() *cobra.Command {
	var path, format string
	command := topoCommand(&cobra.Command{
		Use:   "draw FILE",
		Short: "Draw a topology as SVG, or describe it in DOT for Graphviz",
		Example: `  ibfab topo draw site.topo -o site.svg
  ibfab topo draw site.topo --format dot | dot -Tpdf -o site.pdf`,
	}, func(cmd *cobra.Command, t *topo.Topology) error {
		switch chosen := strings.ToLower(cmp.Or(format, strings.TrimPrefix(filepath.Ext(path), "."), "svg")); chosen {
		case "svg":
			return writeText(path, draw.Topology(t, draw.AnyWidth, nil))
		case "dot", "gv":
			return writeText(path, draw.DOT(t))
		default:
			return usageError(cmd, fmt.Errorf("cannot draw in the format %q; use svg or dot, which Graphviz turns into others", chosen))
		}
	})
	command.Flags().StringVarP(&path, "output", "o", "-", "write to `FILE`")
	command.Flags().StringVar(&format, "format", "", "`svg` or dot (default: as the output's name ends, else svg)")
	return command
}
