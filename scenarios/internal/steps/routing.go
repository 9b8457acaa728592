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
	tables  string
	enforce bool
	qos     subnetQoS
}

var subnetPlanKeys = SubnetKeys(func(s *Setup, p *subnetPlan) spec.Keys {
	options := &s.Options.Route
	engine := spec.Choice("routing engine", route.MinHop, route.UpDown, route.FatTree, route.DragonflyPlus, route.File)
	fresh := spec.Word("source of LIDs", map[string]bool{"file": false, "fresh": true})
	return spec.Keys{
		spec.NewKey("sm", &p.manager, spec.Optional(s.Port()), "The subnet manager's node, and the port that `SELF` stands for.").Usually("`ca.first`"),
		spec.NewKey("routing", &options.Engine, engine, "How paths are chosen. The generator `dragonfly_plus` defaults to its own engine.").Default("minhop"),
		spec.NewKey("roots", &p.roots, s.Nodes(), "The top switches, for `updn` and `ftree`.").
			Usually("the lowest level of switches that joins all hosts"),
		spec.NewKey("tables", &p.tables, spec.Text, "For `routing: file`: the path of the output of `dump_fts` or `ibroute`, or of `opensm-lfts.dump`."),
		spec.NewKey("lids", &options.FreshLIDs, fresh, "Whether ports keep the LIDs that the topology's file gives them, or all get new ones.").Default("file"),
		spec.NewKey("lmc", &options.LMC, spec.Number[uint8](0, 7),
			"Gives each port of a CA or router 2^`lmc` LIDs, on different paths. Left out, it is that of the topology's file, if that states one. "+
				"Any other value implies `lids: fresh`.").Default("0"),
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
	if at.Get("routing") == nil && !openSMSection.Of(s).choosesEngine(s) {
		options.Engine = route.DefaultEngine(s.Topology)
	}
	s.finishLIDs(at)
	if err := cmp.Or(p.finishTables(s, at), p.finishRoots(s, at)); err != nil {
		return err
	}
	if qos := at.Get("qos"); qos != nil {
		p.qos.apply(s, qos)
	}
	s.Later(func() error { return s.validatePlan(*options, at) })
	return nil
}

// finishLIDs gives up the file's LIDs if the scenario states another LMC than theirs.
func (s *Setup) finishLIDs(at *spec.Value) {
	options := &s.Options.Route
	fileLMC, stated := s.Topology.LMC()
	if at.Get("lmc") == nil || !stated || options.LMC == fileLMC || options.FreshLIDs {
		return
	}
	if lids := at.Get("lids"); lids != nil { // It is no error, so that a sweep can vary the LMC.
		s.Warn(lids.Errorf("the file's LIDs are for LMC %d, so with lmc %d all are assigned anew", fileLMC, options.LMC).Remedy("leave out lmc or lids"))
	}
	options.FreshLIDs = true
}

// finishTables reads the tables. Naming them without an engine chooses the engine file.
func (p *subnetPlan) finishTables(s *Setup, at *spec.Value) (err error) {
	options, tables := &s.Options.Route, at.Get("tables")
	used := at.Get("routing") == nil || options.Engine == route.File
	s.warnUnlessUsed(at, "tables", used, options.Engine.String()+" has no use for tables", "leave them out, or use routing: file")
	switch {
	case tables == nil && options.Engine == route.File:
		return at.Get("routing").Errorf("routing: file needs tables").Remedy("add tables: PATH, with the output of dump_fts")
	case tables == nil:
		return nil
	case !used:
		s.Path(p.tables) // No output may replace the file all the same.
		return nil
	}
	options.Engine = route.File
	if options.Tables, err = s.Inputs.tables.get(tablesKey{s.Path(p.tables), s.Topology, options.LMC}, readTables); err != nil {
		return tables.Wrap(err)
	}
	s.Warn(options.Tables.Warnings()...)
	return nil
}

func (p *subnetPlan) finishRoots(s *Setup, at *spec.Value) error {
	options := &s.Options.Route
	for _, root := range p.roots {
		if root.Type() != wire.Switch {
			return at.Get("roots").Errorf("%v is not a switch", root).Remedy("name only switches as roots")
		}
		options.Roots = append(options.Roots, root.GUID())
	}
	s.warnUnlessUsed(at, "roots", options.Engine.HasRoots(), options.Engine.String()+" has no use for roots", "leave them out, or route with updn or ftree")
	if !options.Engine.HasRoots() {
		options.Roots = nil
	}
	return nil
}

// validatePlan finds at load what planning would find in the run.
func (s *Setup) validatePlan(options route.Options, subnet *spec.Value) error {
	switch {
	case s.BringUp.Name == noBringUp: // Only the LIDs that ports have at power-on matter.
		options = route.Options{LMC: options.LMC, FreshLIDs: options.FreshLIDs}
	case s.BringUp.Name == realManager && options.Engine == route.FatTree: // OpenSM judges for itself what a fat tree is.
		options.Engine, options.Roots = route.MinHop, nil
	}
	fileLIDs, _ := route.PowerOnLIDs(s.Topology, options)
	plain := options.Engine == route.MinHop && options.Partitions == nil && options.LMC == 0 && fileLIDs == nil
	if plain && (s.BringUp.Name == noBringUp || countEndPorts(s.Topology) <= int(wire.MaxUnicastLID)) {
		return nil // Nothing but a lack of LIDs could go wrong.
	}
	options.PKeyCapacity = func(port topo.Endpoint) int { return sma.PKeyCapacity(s.Topology.Node(port.Node), port.Port) }
	_, warnings, err := route.Resolve(s.Topology, options)
	for _, warning := range warnings {
		s.Warn(subnet.Position().Locate(warning))
	}
	return cmp.Or(subnet.Get("routing"), subnet.Get("lmc"), subnet).Position().Locate(err)
}

func countEndPorts(t *topo.Topology) (ports int) {
	for node := range t.Nodes() {
		for range node.EndPorts() {
			ports++
		}
	}
	return ports
}
