package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

func init() {
	command := &cobra.Command{
		Use:   "topo",
		Short: "Count, export, check or draw a topology",
		Long: `Count, export, check or draw a topology.

FILE is the output of ibnetdiscover or a net file of ibsim, and "-" is standard input.`,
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
	command.Args = needs("one topology file", cobra.ExactArgs(1))
	command.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := readTopoArgument(cmd, args[0])
		if err != nil {
			return err
		}
		printWarnings(cmd, t.Warnings())
		return run(cmd, t)
	}
	return command
}

func printWarnings(cmd *cobra.Command, warnings []error) {
	for _, warning := range warnings {
		cmd.PrintErrln("ibfab: warning:", report.Plain(warning.Error()))
	}
}

func readTopoArgument(cmd *cobra.Command, path string) (*topo.Topology, error) {
	if path == "-" {
		return topo.Read("standard input", cmd.InOrStdin())
	}
	return topo.ReadFile(path)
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
	command.Flags().StringVar(&link, "link", "4xEDR", "the `RATE` of cables that state none")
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
