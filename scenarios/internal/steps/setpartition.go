package steps

import (
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

func init() {
	Register(Kind{
		Name: "set_partition", Help: "Has the subnet manager change partitions, and ends when the tables are set.",
		New: func() Step { return new(partitionStep) },
	})
}

// partitionSetters holds, by the name of a bring-up, how its manager is given new partitions. Each makes the task last until
// the tables are set.
var partitionSetters = map[string]func(*Task, *route.Partitions){}

type partitionStep struct {
	name    *spec.Value
	changed route.Partition
	all     *route.Partitions
}

func (p *partitionStep) Keys(s *Setup) spec.Keys {
	keys := spec.Keys{
		spec.NewKey("partition", &p.name, spec.Raw.Called("a name or number"), "The partition whose members are replaced."),
		spec.NewKey("pkey", &p.changed.PKey, partitionKey, "Its key, if the name is new."),
	}
	keys = append(keys, s.memberKeys(&p.changed)...)
	return append(keys, spec.NewKey("partitions", &p.all, s.partitionsType(), "In place of those, all partitions anew, as under `subnet`."))
}

func (p *partitionStep) Check(s *Setup, at *spec.Value) error {
	if err := s.NeedManager(at); err != nil {
		return err
	}
	way, err := at.OneOf("partition", "partitions")
	switch {
	case err != nil:
		return err
	case way == "partitions":
		return p.checkAll(s, at)
	case at.Get("full") == nil && at.Get("limited") == nil:
		return at.Errorf("the step names no members").Remedy(`give "full" or "limited"; full: [] empties the partition`)
	}
	if p.changed.Name, err = spec.Text.Read(p.name); err != nil {
		return err
	}
	if p.changed.PKey.Valid() {
		return s.introducePartition(p.changed.Name, p.changed.PKey, at.Get("pkey"))
	}
	s.Later(func() (err error) {
		p.changed.PKey, err = s.Partition(p.name)
		return err
	})
	return nil
}

func (p *partitionStep) checkAll(s *Setup, at *spec.Value) error {
	for _, key := range []string{"pkey", "full", "limited"} {
		if v := at.Get(key); v != nil {
			return v.Errorf(`%q cannot go with "partitions"`, key).Remedy("put it in the map, under a partition's name")
		}
	}
	for _, name := range p.all.Names() {
		if key, err := p.all.Key(name); err == nil { // A name that several have cannot be used.
			if err := s.introducePartition(name, key, at.Get("partitions")); err != nil {
				return err
			}
		}
	}
	options := s.Options.Route
	return s.validatePlan(route.Options{Partitions: p.all, Manager: options.Manager, FixedPKeys: options.FixedPKeys}, at.Get("partitions"))
}

// introducePartition lets steps use a name, which must mean one key throughout the scenario.
func (s *Setup) introducePartition(name string, key wire.PKey, at *spec.Value) error {
	known, named := s.partitions[name]
	if !named {
		known, _ = s.Options.Route.Partitions.Key(name)
	}
	if known.Valid() && known != key {
		return at.Errorf("%q has the key %v here, and %v before", name, key, known).Remedy("give the new partition another name")
	}
	s.NamePartition(name, key)
	return nil
}

// currentPartitions are those that the subnet manager was given last.
type currentPartitions struct{ *route.Partitions }

func partitionsOf(r *Run) *currentPartitions {
	return Shared(r, func() *currentPartitions { return &currentPartitions{r.Setup.Options.Route.Partitions} })
}

func (p *partitionStep) Start(t *Task) {
	current := partitionsOf(t.Run)
	if p.all != nil {
		current.Partitions = p.all
	} else {
		current.Partitions = current.With(p.changed)
	}
	partitionSetters[t.Setup.BringUp.Name](t, current.Partitions)
}
