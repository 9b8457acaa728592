package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

func topoCheckCommand() *cobra.Command {
	var routing string
	var roots []string
	command := topoCommand(&cobra.Command{
		Use:   "check FILE",
		Short: "Route a topology, and look for unreachable ports and credit loops",
		Long:  "Route a topology, and look for unreachable ports and credit loops. The exit status is 1 if there are any.",
		Example: `  ibfab topo check site.topo
  ibfab topo check site.topo --routing updn --root 'spine-*'`,
	}, func(cmd *cobra.Command, t *topo.Topology, _ *output.Guard) error {
		options, err := routeOptions(t, routing, roots)
		if err != nil {
			return cli.UsageError(cmd, err)
		}
		plan, err := route.New(t, options)
		if err != nil {
			return err
		}
		output.Warn(plan.Warnings()...)
		findings := plan.Check()
		passed := findings.Unreachable == 0 && len(findings.CreditLoop) == 0
		return exit.FailedUnless(passed, output.PrintText(describeFindings(t, options.Engine, findings)))
	})
	command.Flags().StringVar(&routing, "routing", "minhop", "the routing `ENGINE`: minhop, updn or ftree")
	command.Flags().StringArrayVar(&roots, "root", nil, "the top `SWITCHES` for updn and ftree, by name, GUID or glob; may be repeated")
	return command
}

func routeOptions(t *topo.Topology, routing string, roots []string) (options route.Options, err error) {
	if options.Engine, err = route.ParseEngine(routing); err != nil {
		return options, fmt.Errorf("--routing: %w", err)
	}
	if len(roots) > 0 && options.Engine == route.MinHop {
		return options, fmt.Errorf("--root means nothing to %v; add --routing updn", options.Engine)
	}
	nodes, err := t.Select(roots...)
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

func describeFindings(t *topo.Topology, engine route.Engine, findings route.Findings) string {
	var text strings.Builder
	port := func(end topo.Endpoint) string {
		return report.Plain(fmt.Sprintf("%v port %d", t.Node(end.Node), end.Port))
	}
	if findings.Unreachable == 0 {
		fmt.Fprintf(&text, "%v routes all %d pairs of ports\n", engine, findings.Pairs)
	} else {
		fmt.Fprintf(&text, "%v leaves %d of %d pairs of ports without a route, among them:\n", engine, findings.Unreachable, findings.Pairs)
	}
	for _, pair := range findings.Examples {
		fmt.Fprintf(&text, "  %s to %s\n", port(pair.From), port(pair.To))
	}
	if len(findings.CreditLoop) == 0 {
		return text.String() + "there is no credit loop\n"
	}
	text.WriteString("there is a credit loop, in which each port can wait for the next:\n")
	for _, end := range findings.CreditLoop {
		fmt.Fprintf(&text, "  %s\n", port(end))
	}
	if engine == route.MinHop {
		text.WriteString("--routing updn avoids such loops\n")
	}
	return text.String()
}
