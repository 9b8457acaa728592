package steps

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// subnetQoS holds the keys of "qos".
type subnetQoS struct {
	lanes       []wire.VL
	arbitration wire.VLArbitration
}

func (q *subnetQoS) keys() spec.Keys {
	lane := spec.Number(0, wire.VL15)
	table := listOfAtMost(spec.Custom("`[VL, WEIGHT]`", readVLWeight), wire.MaxArbitrationEntries)
	return spec.Keys{
		spec.NewKey("sl2vl", &q.lanes, listOfAtMost(lane, len(wire.SLToVL{})), "The VL of SL 0, SL 1 and so on; the rest use VL 0, and VL 15 discards.").Usually("VL 0 for all"),
		spec.NewKey("high", &q.arbitration.High, table, "The high-priority arbitration table. A weight counts 64 bytes.").
			Usually("`[[0, 4]]`; empty if `low` is given"),
		spec.NewKey("low", &q.arbitration.Low, table, "The low-priority table.").Usually("weight 4 for each VL that is not in `high`"),
		spec.NewKey("high_limit", &q.arbitration.HighLimit, spec.Number[uint8](0, wire.NoHighLimit),
			"So many times 4 KiB go from `high` before `low` has a turn; 0 is one packet, and 255 no bound.").Default("0"),
	}
}

func listOfAtMost[T any](item spec.Type[T], most int) spec.Type[[]T] {
	return spec.Then(spec.List(item), func(items []T) ([]T, error) {
		if len(items) > most {
			return nil, fmt.Errorf("the list has %d entries; give at most %d", len(items), most)
		}
		return items, nil
	})
}

func readVLWeight(v *spec.Value) (entry wire.VLWeight, err error) {
	pair, err := v.Items()
	if err != nil || len(pair) != 2 {
		return entry, v.Errorf("%s is not an entry of an arbitration table", v).Remedy("write a list of [VL, WEIGHT], such as [[0, 64], [1, 192]]")
	}
	if entry.VL, err = spec.Number(0, wire.VL15-1).Read(pair[0]); err == nil {
		entry.Weight, err = spec.Number[uint8](0, 255).Read(pair[1])
	}
	return entry, err
}

func (q *subnetQoS) apply(s *Setup, at *spec.Value) {
	tables := q.arbitration
	weighs := func(vl wire.VL) func(wire.VLWeight) bool {
		return func(entry wire.VLWeight) bool { return entry.VL == vl && entry.Weight > 0 }
	}
	if at.Get("low") == nil && len(tables.High) > 0 {
		for vl := range wire.VL15 {
			if !slices.ContainsFunc(tables.High, weighs(vl)) {
				tables.Low = append(tables.Low, wire.VLWeight{VL: vl, Weight: 4})
			}
		}
	}
	options := &s.Options.Route
	options.Arbitration = tables
	copy(options.SLToVL[:], q.lanes)

	entries := slices.Concat(tables.High, tables.Low)
	for sl, vl := range options.SLToVL[:max(len(q.lanes), 1)] {
		if len(entries) > 0 && vl != wire.VL15 && !slices.ContainsFunc(entries, weighs(vl)) {
			s.Warn(at.Errorf("SL %d uses VL %d, which has no weight and is never served", sl, vl).Remedy(`give it one in "high" or "low"`))
		}
	}
}
