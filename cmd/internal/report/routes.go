package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
)

// Routes describes what a check of an engine's routes has found.
func Routes(t *topo.Topology, engine route.Engine, found *route.Findings) string {
	r := routeReport{topology: t}
	r.subnets(found.Subnets)
	r.gaps(engine, found)
	r.creditLoop(engine, found.CreditLoop)
	r.loads(found.Loads)
	r.groups(found)
	return r.text.String()
}

type routeReport struct {
	topology *topo.Topology
	text     strings.Builder
}

func (r *routeReport) line(format string, args ...any) { fmt.Fprintf(&r.text, format+"\n", args...) }

func (r *routeReport) port(end topo.Endpoint) string {
	return Plain(fmt.Sprintf("%v port %d", r.topology.Node(end.Node), end.Port))
}

func (r *routeReport) subnets(ports []topo.Endpoint) {
	const mostShown = 10
	if len(ports) < 2 {
		return
	}
	r.line("the fabric is %d subnets that no switch joins, and each needs a subnet manager of its own:", len(ports))
	for _, end := range ports[:min(len(ports), mostShown)] {
		r.line("  that of %s", r.port(end))
	}
	if len(ports) > mostShown {
		r.line("  and %d more", len(ports)-mostShown)
	}
}

func (r *routeReport) gaps(engine route.Engine, found *route.Findings) {
	switch {
	case found.Unreachable.Count > 0:
		r.line("%v leaves %d of %d pairs of ports without a route, among them:", engine, found.Unreachable.Count+found.Omitted.Count, found.Pairs)
		for _, pair := range found.Unreachable.Examples {
			r.line("  %s to %s", r.port(pair.From), r.port(pair.To))
		}
	case found.Omitted.Count > 0:
		example := found.Omitted.Examples[0]
		r.line("%v routes all pairs of hosts, and %d of %d pairs of ports", engine, found.Pairs-found.Omitted.Count, found.Pairs)
		r.line("  the others include a switch or an aggregation node, such as %s to %s", r.port(example.From), r.port(example.To))
	default:
		r.line("%v routes all %d pairs of ports", engine, found.Pairs)
	}
}

func (r *routeReport) creditLoop(engine route.Engine, loop []topo.Endpoint) {
	if len(loop) == 0 {
		r.line("there is no credit loop")
		return
	}
	r.line("there is a credit loop, in which each port can wait for the next:")
	for _, end := range loop {
		r.line("  %s", r.port(end))
	}
	if engine == route.MinHop {
		r.line("--routing updn avoids such loops in most fabrics")
	}
}

// loads says how evenly the routes among hosts use the links between switches.
func (r *routeReport) loads(loads []route.Load) {
	var total, idle int64
	for _, load := range loads {
		if total += load.Routes; load.Routes == 0 {
			idle++
		}
	}
	if total == 0 {
		return
	}
	byRoutes := func(a, b route.Load) int { return cmp.Compare(a.Routes, b.Routes) }
	busiest, mean := slices.MaxFunc(loads, byRoutes), float64(total)/float64(len(loads))
	r.line("the %d directed links between switches carry %d to %d routes among hosts, %.1f on average, and %d are idle",
		len(loads), slices.MinFunc(loads, byRoutes).Routes, busiest.Routes, mean, idle)
	r.line("  the busiest, from %s, has %.2f times the average load", r.port(busiest.Port), float64(busiest.Routes)/mean)
}

// groups says what adaptive routing would make of the routes, unless it would leave no switch a choice.
func (r *routeReport) groups(found *route.Findings) {
	const choice = "adaptive routing would choose among up to %d ports, "
	switch groups := found.Groups; {
	case groups.Largest < 2:
	case len(groups.CreditLoop) == 0:
		r.line(choice+"also without a credit loop", groups.Largest)
	case len(found.CreditLoop) > 0:
		r.line(choice+"and can deadlock as these routes can", groups.Largest)
	default:
		r.line(choice+"which form a loop:", groups.Largest)
		for _, end := range groups.CreditLoop {
			r.line("  %s", r.port(end))
		}
	}
}
