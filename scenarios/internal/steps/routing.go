package steps

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// subnetPlan holds the keys of "subnet" that say what the tables are to be, whoever writes them.
type subnetPlan struct {
	manager *topo.Endpoint
	roots   []*topo.Node
	enforce bool
	qos     subnetQoS
}

var subnetPlanKeys = SubnetKeys(func(s *Setup, p *subnetPlan) spec.Keys {
	options := &s.Options.Route
	engine := spec.Choice("routing engine", route.MinHop, route.UpDown, route.FatTree)
	return spec.Keys{
		spec.NewKey("sm", &p.manager, spec.Optional(s.Port()), "The subnet manager's node, and the port that `SELF` stands for.").Usually("`ca.first`"),
		spec.NewKey("routing", &options.Engine, engine, "How paths are chosen.").Default("minhop"),
		spec.NewKey("roots", &p.roots, s.Nodes(), "The top switches, for `updn` and `ftree`.").
			Usually("those farthest from any CA, or the one of lowest GUID if all tie"),
		spec.NewKey("lmc", &options.LMC, spec.Number[uint8](0, 7), "Gives each port of a CA or router 2^`lmc` LIDs, on different paths.").Default("0"),
		spec.NewKey("partitions", &options.Partitions, s.partitionsType(), "OpenSM's `partitions.conf`, or a map of names to `pkey`, `full` and `limited`.").
			Usually("0x7fff alone, with every port a full member"),
		spec.NewKey("switch_enforcement", &p.enforce, spec.Bool, "Whether switch ports that face a CA or router check P_Keys.").Default("true"),
		spec.NewKey("qos", &p.qos, spec.Map((*subnetQoS).keys), "The SL-to-VL map and arbitration tables of every port.").Usually("every SL on VL 0"),
	}
}, finishSubnetPlan)

// ManagerPort returns the port of the subnet manager, if the topology has any port.
func (s *Setup) ManagerPort() (topo.Endpoint, bool) {
	if named := subnetPlanKeys.Of(s).manager; named != nil {
		return *named, true
	}
	return s.Topology.FirstEndPort()
}

func finishSubnetPlan(s *Setup, p *subnetPlan, at *spec.Value) error {
	options := &s.Options.Route
	options.NoEnforcement = !p.enforce
	if p.manager != nil {
		options.Manager = s.Topology.PortGUID(*p.manager)
	} else if first, ok := s.Topology.FirstEndPort(); ok {
		options.Manager = s.Topology.PortGUID(first)
	}
	for _, root := range p.roots {
		if root.Type() != wire.Switch {
			return at.Get("roots").Errorf("%v is not a switch", root).Remedy("name only switches as roots")
		}
		options.Roots = append(options.Roots, root.GUID())
	}
	if options.Engine == route.MinHop && len(options.Roots) > 0 { // It is no error, so that a sweep can vary the engine.
		s.Warn(at.Get("roots").Errorf("minhop has no use for roots").Remedy("leave them out, or route with updn or ftree"))
		options.Roots = nil
	}
	if qos := at.Get("qos"); qos != nil {
		p.qos.apply(s, qos)
	}
	if s.BringUp.Name == "instant" || s.BringUp.Name == builtInManager {
		s.Later(func() error { return s.validatePlan(*options, at) })
	}
	return nil
}

// validatePlan finds at load what planning would find in the run.
func (s *Setup) validatePlan(options route.Options, subnet *spec.Value) error {
	const surelyFits = int(wire.MaxUnicastLID) / 2
	plain := options.Engine == route.MinHop && options.Partitions == nil && options.LMC == 0
	if plain && (s.BringUp.Name != builtInManager || s.Topology.NumCables() < surelyFits) {
		return nil // Only LIDs could run out, which instant bring-up tells as well.
	}
	options.PKeyCapacity = func(port topo.Endpoint) int { return sma.PKeyCapacity(s.Topology.Node(port.Node), port.Port) }
	warnings, err := route.Validate(s.Topology, options)
	for _, warning := range warnings {
		s.Warn(subnet.Position().Locate(warning))
	}
	return cmp.Or(subnet.Get("routing"), subnet.Get("lmc"), subnet).Position().Locate(err)
}
