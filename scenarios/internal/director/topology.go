package director

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// headcount takes any number, since the generators state the limits of a fabric.
var headcount = spec.Number(0, math.MaxInt32)

// topologyForms are the keys of "topology" of which a scenario has one.
func (s *Setup) topologyForms() spec.Keys {
	type grid struct {
		groups, switches, hosts int
		dims                    []int
	}
	hosts := func(g *grid) spec.Key {
		return spec.NewKey("hosts", &g.hosts, headcount, "CAs on each switch.").Default("1")
	}
	ring := spec.Map(func(g *grid) spec.Keys {
		return spec.Keys{spec.NewKey("switches", &g.switches, headcount, "Switches in the ring.").Required(), hosts(g)}
	})
	torus := spec.Map(func(g *grid) spec.Keys {
		return spec.Keys{spec.NewKey("dims", &g.dims, spec.List(headcount), "Switches along each dimension.").Required(), hosts(g)}
	})
	dragonfly := spec.Map(func(g *grid) spec.Keys {
		return spec.Keys{
			spec.NewKey("groups", &g.groups, headcount, "Groups of switches.").Required(),
			spec.NewKey("switches", &g.switches, headcount, "Switches in each group.").Required(), hosts(g),
		}
	})
	form := func(name string, t spec.Type[*topo.Topology], help string) spec.Key {
		return spec.NewKey(name, &s.Topology, t, help)
	}
	return spec.Keys{
		form("file", spec.Then(spec.Text.Called("a path"), func(path string) (*topo.Topology, error) { return topo.ReadFile(s.Path(path)) }),
			"Output of ibnetdiscover or iblinkinfo, `opensm-subnet.lst`, or a net file of ibsim. The path is relative to the scenario."),
		form("star", spec.Then(spec.List(spec.Text.Called("a name")), func(names []string) (*topo.Topology, error) { return topo.Star(names...) }),
			"One switch, with a CA of each name."),
		form("fat_tree", spec.Then(headcount, topo.FatTree), "Three levels of switches with so many ports."),
		form("ring", spec.Then(ring, func(g grid) (*topo.Topology, error) { return topo.Ring(g.switches, g.hosts) }), "Switches in a circle."),
		form("torus", spec.Then(torus, func(g grid) (*topo.Topology, error) { return topo.Torus(g.dims, g.hosts) }), "A grid that wraps around."),
		form("dragonfly", spec.Then(dragonfly, func(g grid) (*topo.Topology, error) { return topo.Dragonfly(g.groups, g.switches, g.hosts) }),
			"Fully cabled groups, with a cable between every two."),
		form("leaf_spine", spec.Then(spec.Map(leafSpineKeys), func(t trees) (*topo.Topology, error) { return topo.LeafSpine(t.pod, t.core) }),
			"A tree of two levels, or several such pods under a third."),
		form("dragonfly_plus",
			spec.Then(spec.Map(dragonflyPlusKeys), func(t trees) (*topo.Topology, error) { return topo.DragonflyPlus(t.groups, t.pod, t.global) }),
			"Trees of two levels, with cables between the spines of every two."),
		form("cables", spec.Then(spec.Map(cablingKeys), cabling.build), "Any fabric, cable by cable."),
	}
}

// trees holds the keys of the forms that are made of two-level trees.
type trees struct {
	pod            topo.Pod
	core           topo.Core
	groups, global int
}

var atLeastOne = spec.Number(1, math.MaxInt32)

func podKeys(pod *topo.Pod, name string) spec.Keys {
	return spec.Keys{
		spec.NewKey("leaves", &pod.Leaves, atLeastOne, "Leaf switches in each "+name+".").Required(),
		spec.NewKey("spines", &pod.Spines, atLeastOne, "Spine switches in each "+name+".").Required(),
		spec.NewKey("hosts", &pod.Hosts, atLeastOne, "CAs on each leaf.").Default("1"),
		spec.NewKey("cables", &pod.Cables, atLeastOne, "Cables from each leaf to each spine of its "+name+".").Default("1"),
		spec.NewKey("rails", &pod.Rails, atLeastOne, "Adapters in each host. So many leaves form a unit, and adapter r goes to its leaf r.").Default("1"),
	}
}

func leafSpineKeys(t *trees) spec.Keys {
	return append(podKeys(&t.pod, "pod"),
		spec.NewKey("pods", &t.core.Pods, atLeastOne, "Trees of two levels, which the cores join.").Default("1"),
		spec.NewKey("cores", &t.core.Cores, headcount, "Switches of the third level, in all.").Default("0"),
		spec.NewKey("core_cables", &t.core.Cables, atLeastOne, "Cables from each spine to each core of its plane.").Usually("as many up as a spine has down"),
	)
}

func dragonflyPlusKeys(t *trees) spec.Keys {
	return slices.Concat(
		spec.Keys{spec.NewKey("groups", &t.groups, atLeastOne, "Trees of two levels.").Required()},
		podKeys(&t.pod, "group"),
		spec.Keys{spec.NewKey("global", &t.global, atLeastOne, "Cables between every two groups, which their spines take in turn.").Default("1")},
	)
}

func (s *Setup) linkKey() spec.Key {
	return spec.NewKey("link", &s.Options.Fabric.Link, steps.LinkRate, "The rate of cables that state none.").Default(topo.DefaultRate().String())
}

func (s *Setup) topologyKey() spec.Key {
	shape := spec.Shape{Name: "a map", Keys: func() spec.Keys { return append(s.topologyForms(), s.linkKey()) }}
	key := spec.NewKey("topology", &s.Topology, spec.Type[*topo.Topology]{Shape: shape, Read: s.readTopology},
		"The nodes and cables, such as `{star: [a, b]}`. `--topology` replaces it.")
	if s.source.TopologyFile != "" {
		return key.Implied()
	}
	return key.Required()
}

func (s *Setup) readTopology(v *spec.Value) (*topo.Topology, error) {
	cache, forms, link := s.source.Topologies, s.topologyForms(), s.linkKey()
	keys := slices.Concat(forms, spec.Keys{link})
	if err := keys.Admit(v); err != nil {
		return nil, err
	}
	if err := link.From(v); err != nil {
		return nil, err
	}
	if path := s.source.TopologyFile; path != "" {
		return s.noteFiles(cache.get("", func() (*topo.Topology, error) { return s.noteOddities(topo.ReadFile(path)) }))
	}
	form, err := v.OneOf(forms.Names()...)
	if err != nil {
		return nil, err
	}
	return s.noteFiles(cache.get(form+v.Get(form).String(), func() (*topo.Topology, error) {
		err := keys.Read(v)
		return s.noteOddities(s.Topology, err)
	}))
}

// noteFiles counts the topology's file, and those that it includes, among the files that the scenario reads.
func (s *Setup) noteFiles(t *topo.Topology, err error) (*topo.Topology, error) {
	if err == nil {
		s.Files = append(s.Files, t.Files()...)
	}
	return t, err
}

func (s *Setup) noteOddities(t *topo.Topology, err error) (*topo.Topology, error) {
	if err != nil {
		return nil, err
	}
	s.Warn(t.Warnings()...)
	if commands := t.Commands(); len(commands) > 0 {
		at := input.Position{File: commands[0].File, Line: commands[0].Line}
		s.Warn(fmt.Errorf("%v: %w", at, input.ErrConsoleCommands))
	}
	return t, nil
}

// TopologyCache lets the points of a sweep share their topologies.
type TopologyCache struct {
	mutex sync.Mutex
	built map[string]*topo.Topology
	nodes int
}

func (c *TopologyCache) get(key string, build func() (*topo.Topology, error)) (*topo.Topology, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if t, ok := c.built[key]; ok {
		return t, nil
	}
	t, err := build()
	if err != nil {
		return nil, err
	}
	const mostNodes = 200_000
	if c.built == nil || c.nodes > mostNodes {
		c.built, c.nodes = map[string]*topo.Topology{}, 0
	}
	c.built[key], c.nodes = t, c.nodes+t.Len()
	return t, nil
}

// cabling is the form "cables".
type cabling struct {
	switches []string
	links    []*spec.Value
}

func cablingKeys(c *cabling) spec.Keys {
	return spec.Keys{
		spec.NewKey("switches", &c.switches, spec.List(spec.Text.Called("a name")), "The switches. Every other name is a CA."),
		spec.NewKey("links", &c.links, spec.List(spec.Raw.Called("a list")), "`[node, port, node, port]`, which a rate and a delay may follow.").Required(),
	}
}

func (c cabling) build() (*topo.Topology, error) {
	links := make([]topo.Link, len(c.links))
	for i, v := range c.links {
		var err error
		if links[i], err = readLink(v); err != nil {
			return nil, err
		}
	}
	t, err := topo.Cables(c.switches, links)
	if bad, ok := errors.AsType[*topo.LinkError](err); ok {
		return nil, c.links[bad.Index].Wrap(bad.Err)
	}
	return t, err
}

func readLink(v *spec.Value) (link topo.Link, err error) {
	fields := []func(*spec.Value) error{
		into(&link.A, spec.Text), into(&link.PortA, steps.PortNumber), into(&link.B, spec.Text), into(&link.PortB, steps.PortNumber),
		into(&link.Rate, steps.LinkRate), into(&link.Delay, spec.PositiveDuration),
	}
	items, _ := v.Items() // Anything but a list has too few.
	if len(items) < 4 || len(items) > len(fields) {
		return link, v.Wrap(fmt.Errorf("%v is no cable; write it like [a, 1, s1, 1], or [s1, 3, s2, 1, 4xQDR]", v))
	}
	for i, item := range items {
		if err := fields[i](item); err != nil {
			return link, err
		}
	}
	return link, nil
}

func into[T any](field *T, t spec.Type[T]) func(*spec.Value) error {
	return func(v *spec.Value) (err error) {
		*field, err = t.Read(v)
		return err
	}
}
