package faults

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

var packetKinds = []*kind{
	packetKind("drop", fabric.Lose, "Loses packets."),
	packetKind("corrupt", fabric.Corrupt, "Flips a bit of the payload, so that the packet is dropped with `bad_crc`."),
	packetKind("duplicate", fabric.Duplicate, "Sends a copy after the packet."),
	packetKind("delay", fabric.Delay, "Holds packets back, so that others overtake them."),
	packetKind("rewrite", fabric.Rewrite, "Changes fields of packets. The CRCs stay valid."),
}

func packetKind(name string, effect fabric.Harm, help string) *kind {
	return &kind{name, help, func() action { return &packetFault{spec: fabric.PacketFault{Harm: effect}} }}
}

// packetMarker is a fault that leaves its name on the packets that it acts on, so that matchers can name it.
type packetMarker interface {
	marksPackets()
}

// fabricFault is the part of a fault that the fabric carries out packet by packet.
type fabricFault struct {
	installed *fabric.Fault
	rate      *sim.Chance
}

func (f *fabricFault) marksPackets() {}
func (f *fabricFault) begin()        { f.installed.Start() }
func (f *fabricFault) undo()         { f.installed.Stop() }

func (f *fabricFault) acts() (count uint64, required bool) { return f.installed.Acts(), f.rate == nil }

// packetFault harms the packets that match.
type packetFault struct {
	fabricFault
	spec  fabric.PacketFault
	match *match.Matcher
}

func (f *packetFault) keys(l *List) spec.Keys {
	keys := spec.Keys{
		spec.NewKey("match", &f.match, l.Matchers.Type(), "The packets, as they leave `node`; without that, as they leave the node that made them.").
			Implied().Usually("all"),
		spec.NewKey("skip", &f.spec.Skip, spec.Number[uint64](0, math.MaxInt64), "Matches to let through first, at each node.").Default("0"),
		spec.NewKey("times", &f.spec.Times, spec.Number[uint64](1, math.MaxInt64), "The most packets to harm, at each node.").Usually("all"),
		spec.NewKey("rate", &f.rate, spec.Optional(spec.Quantity(unit.Chance, 0, sim.Certain)), "The chance that a match is harmed.").Usually("`100%`"),
	}
	switch f.spec.Harm {
	case fabric.Delay:
		return append(keys, spec.NewKey("by", &f.spec.By, spec.PositiveDuration, "How long a packet is held back.").Required())
	case fabric.Rewrite:
		return append(keys, spec.NewKey("set", &f.spec.Set, spec.Map(match.SettingKeys), "A new value for each of some fields of a matcher.").Required())
	}
	return keys
}

func (f *packetFault) check(at *spec.Value) error {
	given := f.match.Source
	ofOtherEvents := slices.IndexFunc(slices.Collect(fabric.Fields()), func(field fabric.Field) bool {
		return field != fabric.EventField && match.OnlyWords(field) && given.Get(field.String()) != nil
	})
	switch {
	case !f.match.Admits(fabric.Tx) && !f.match.Admits(fabric.Forward):
		return given.Get("event").Errorf("a fault acts on packets as they leave a node").Remedy("write tx or forward, or leave the field out")
	case ofOtherEvents >= 0:
		return given.Get(fabric.Field(ofOtherEvents).String()).Errorf("a packet that leaves a node has no such field").Remedy("remove it")
	case f.match.LooksBack():
		return given.Get("time").Errorf("a fault cannot foresee when time 0 will be").Remedy("write ..0s for all of the bring-up")
	case f.spec.Harm == fabric.Rewrite && len(f.spec.Set) == 0:
		return at.Get("set").Errorf("no field is given").Remedy("write it like {rmpp.win: 1}")
	}
	return nil
}

func (f *packetFault) install(r *steps.Run, id string) (err error) {
	f.spec.Match, f.spec.Rate = f.match.Bind(r), *cmp.Or(f.rate, new(sim.Certain))
	f.installed, err = r.Bed.Fabric().AddFault(id, f.spec)
	return err
}
