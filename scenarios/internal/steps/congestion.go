package steps

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

const congestionKey = "congestion_control"

var _ = SubnetKeys(func(s *Setup, _ *struct{}) spec.Keys {
	shape := spec.Shape{Name: "true, false or a map", Any: true, Keys: func() spec.Keys { return congestionKeys(new(route.Congestion)) }}
	return spec.Keys{spec.NewKey(congestionKey, &s.Options.Route.Congestion, spec.Type[*route.Congestion]{Shape: shape, Read: s.readCongestion},
		"Turns [congestion control](congestion.md) on, with settings that suit the fabric. A map changes some of them.").Default("false")}
}, func(s *Setup, _ *struct{}, at *spec.Value) error {
	if s.Options.Route.Congestion != nil {
		s.warnUnlessBringUpUses(at, congestionKey, s.BringUp.Name != noBringUp, builtInManager)
	}
	return nil
})

func congestionKeys(c *route.Congestion) spec.Keys {
	const byRule = "by the rule"
	byteSized, wordSized := spec.Number[uint8](0, math.MaxUint8), spec.Number[uint16](0, math.MaxUint16)
	control := spec.Word("port control", map[string]bool{"qp": false, "sl": true, "0": false, "1": true}).Called("`qp` or `0`; `sl` or `1`")
	return spec.Keys{
		spec.NewKey("threshold", &c.Threshold, spec.Number[uint8](0, attr.MaxThreshold),
			"A port marks while a lane's queue holds 16 − `threshold` sixteenths of a buffer; with 0, never.").Usually("`8`"),
		spec.NewKey("packet_size", &c.PacketSize, byteSized, "Packets of fewer credits, of 64 bytes, are not marked.").Usually("`8`"),
		spec.NewKey("marking_rate", &c.Rate, wordSized, "The mean number of eligible packets between two marks.").Usually(byRule),
		spec.NewKey("victim_mask", &c.VictimMask, spec.Custom("a list of ports, or a mask such as `0x1e`", readVictimMask),
			"The ports of each switch that mark even while they lack credit.").Usually("those that face a host"),
		spec.NewKey("port_control", &c.PerSL, control, "Whether each QP is paced, or each SL of a port.").Usually("`qp`"),
		spec.NewKey("control_map", &c.SLs, wordSized, "Has a bit for each SL that reacts to BECNs.").Usually("`0xffff`"),
		spec.NewKey("ccti_timer", &c.Timer, wordSized, "The index falls by one in so many times 1.024 µs; with 0, never.").Usually(byRule),
		spec.NewKey("ccti_increase", &c.Increase, byteSized, "What each BECN adds to the index.").Usually("`1`"),
		spec.NewKey("ccti_min", &c.Min, byteSized, "The lowest index.").Usually("`0`"),
		spec.NewKey("trigger_threshold", &c.Trigger, byteSized, "A CA logs that an index has risen to this; with 0, nothing.").Usually("`0`"),
		spec.NewKey("cct", &c.Table, spec.Custom("`SHIFT:MULTIPLIER`, in a list or between commas", readCongestionTable),
			"Up to 128 entries. After a packet, its source waits for (its time >> shift) × multiplier of the entry at the index.").Usually(byRule),
		spec.NewKey("key", &c.Key, spec.Number[wire.CCKey](0, math.MaxUint64), "The CC_Key that the manager's MADs carry.").Usually("`0`"),
	}
}

// readCongestion returns nil for false.
func (s *Setup) readCongestion(v *spec.Value) (*route.Congestion, error) {
	if !v.IsMap() {
		on, err := spec.Bool.Read(v)
		if err != nil {
			return nil, v.Errorf("%s is not a setting of congestion control", v).Remedy("write true, false or a map such as {threshold: 12}")
		}
		if !on {
			return nil, nil
		}
	}
	c := route.SuitedCongestion(s.Topology, s.Options.Fabric.Link)
	if !v.IsMap() {
		return &c, nil
	}
	if err := congestionKeys(&c).Read(v); err != nil {
		return nil, err
	}
	checkIndex := func(key string, index uint8) error {
		if last := len(c.Table) - 1; int(index) > last {
			return v.Get(key).Errorf("the table ends at index %d", last).Remedy("use 0 to %d, or give a longer cct", last)
		}
		return nil
	}
	return &c, cmp.Or(checkIndex("ccti_min", c.Min), checkIndex("trigger_threshold", c.Trigger))
}

func readVictimMask(v *spec.Value) (*attr.PortSet, error) {
	mask := new(attr.PortSet)
	if v.IsList() {
		ports, err := spec.List(spec.Number[wire.PortNum](1, topo.MaxPorts)).Read(v)
		for _, port := range ports {
			mask.Add(port)
		}
		return mask, err
	}
	text, _ := spec.Text.Read(v)
	digits, isMask := strings.CutPrefix(strings.ToLower(text), "0x")
	if isMask && digits != "" && len(digits) <= 2*len(mask) {
		if _, err := hex.Decode(mask[:], []byte(strings.Repeat("0", 2*len(mask)-len(digits))+digits)); err == nil {
			return mask, nil
		}
	}
	return nil, v.Errorf("%s is not a victim mask", v).Remedy("write ports such as [1, 2], or 0x and up to 64 hexadecimal digits, whose lowest bit is port 0")
}

func readCongestionTable(v *spec.Value) (table []attr.CCTEntry, err error) {
	parts, err := spec.OneOrMany(spec.Scalar("entries such as 3:8", parseCCTEntries)).Read(v)
	for _, part := range parts {
		table = append(table, part...)
	}
	if err == nil && len(table) > attr.MaxCCTEntries {
		err = v.Errorf("the table has %d entries", len(table)).Remedy("give at most %d", attr.MaxCCTEntries)
	}
	return table, err
}

func parseCCTEntries(text string) (entries []attr.CCTEntry, _ error) {
	for entry := range strings.SplitSeq(text, ",") {
		before, after, _ := strings.Cut(strings.TrimSpace(entry), ":")
		shift, badShift := unit.ParseUint(before)
		multiplier, badMultiplier := unit.ParseUint(after)
		if badShift != nil || badMultiplier != nil || shift > attr.MaxShift || multiplier > attr.MaxMultiplier {
			return nil, fmt.Errorf("%q is not an entry of the table; write a shift from 0 to %d, a colon, and a multiplier from 0 to %d, as in 3:8",
				entry, attr.MaxShift, attr.MaxMultiplier)
		}
		entries = append(entries, attr.NewCCTEntry(uint8(shift), uint16(multiplier)))
	}
	return entries, nil
}
