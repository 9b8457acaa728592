package steps

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// Lane holds the keys that every step that sends takes.
type Lane struct {
	sl        *wire.SL  // Nil for that of the path record.
	mtu       wire.MTU  // Likewise 0.
	needsMTU  bool      // The step sends packets that are larger than a MAD.
	partition wire.PKey // Not valid if the step goes by index.
	index     *uint16
	byCM      bool // The step connects through the connection manager, and asks for its paths as it does so.
	smp       bool // The step sends SMPs, which need no path record, and no key in the usual slot.
}

// PKey is the type of a P_Key, with its membership bit.
var PKey = spec.Number[wire.PKey](0, 0xffff)

// NamePartition lets steps refer to a partition by a name.
func (s *Setup) NamePartition(name string, key wire.PKey) {
	if s.partitions == nil {
		s.partitions = map[string]wire.PKey{}
	}
	s.partitions[name] = key.Partition()
}

// Partition reads a partition's name or key. Names that later steps give are known only in [Setup.Later].
func (s *Setup) Partition(v *spec.Value) (wire.PKey, error) {
	if key, named := s.partitions[v.String()]; named {
		return key, nil
	}
	name, err := spec.Text.Read(v)
	if err != nil {
		return 0, err
	}
	key, err := s.Options.Route.Partitions.Key(name)
	return key.Partition(), v.Wrap(err)
}

// Keys returns sl, partition and pkey_index.
func (l *Lane) Keys(s *Setup) spec.Keys {
	partition := spec.Type[*spec.Value]{Shape: spec.Shape{Name: "a name or number"}, Read: func(v *spec.Value) (*spec.Value, error) {
		s.Later(func() (err error) {
			if l.index != nil {
				return v.Errorf(`it cannot go with "pkey_index"`).Remedy("keep one of them")
			}
			l.partition, err = s.Partition(v)
			return err
		})
		return v, nil
	}}
	return spec.Keys{
		spec.NewKey("sl", &l.sl, spec.Optional(spec.Number[wire.SL](0, 15)), "The service level.").Usually("the path record's"),
		spec.NewKey("partition", new(*spec.Value), partition, "The partition to send in. It is looked up once, at the step's start."),
		spec.NewKey("pkey_index", &l.index, spec.Optional(spec.Number[uint16](0, 0xffff)), "The slot of the P_Key table to send with, in place of `partition`.").
			Usually("`0`"),
	}
}

// PKeyIndex returns the slot of a source's table that the step sends with. If the source lacks the key, it fails the step.
func (l *Lane) PKeyIndex(t *Task, from topo.Endpoint) (index uint16, ok bool) {
	table := t.Bed.PKeys(from)
	index, ok = l.slotIn(table)
	switch node := t.Setup.Topology.Node(from.Node); {
	case ok:
	case l.partition.Valid():
		t.Fail("%v is not a member of partition %v", node, l.partition)
	default:
		t.Fail("%v has no P_Key in slot %d of its table", node, index)
	}
	return index, ok
}

// ReceiverIndex is [Lane.PKeyIndex] for the far end. One that lacks the key does not fail the step: it gets slot 0,
// and drops what it is sent.
func (l *Lane) ReceiverIndex(t *Task, from, to topo.Endpoint) uint16 {
	sources := t.Bed.PKeys(from)
	sent, ok := l.slotIn(sources)
	if !ok || int(sent) >= len(sources) {
		return 0
	}
	index, _ := (&Lane{partition: sources[sent].Partition()}).slotIn(t.Bed.PKeys(to))
	return index
}

func (l *Lane) slotIn(table []wire.PKey) (index uint16, ok bool) {
	if !l.partition.Valid() {
		if l.index != nil {
			index = *l.index
		}
		return index, int(index) < len(table) && table[index].Valid() || l.smp && l.index == nil
	}
	for _, key := range []wire.PKey{l.partition | wire.FullMember, l.partition} {
		if i := slices.Index(table, key); i >= 0 {
			return uint16(i), true
		}
	}
	return 0, false
}
