package scenarios

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

var packetFaultKinds = []*faultKind{
	packetFaultKind("drop", fabric.Lose, "Loses packets."),
	packetFaultKind("corrupt", fabric.Corrupt, "Flips a bit of the payload, so that the packet is dropped with `bad_crc`."),
	packetFaultKind("duplicate", fabric.Duplicate, "Sends a copy after the packet."),
	packetFaultKind("delay", fabric.Delay, "Holds packets back, so that others overtake them."),
	packetFaultKind("rewrite", fabric.Rewrite, "Changes fields of packets. The CRCs stay valid."),
}

func packetFaultKind(name string, harm fabric.Harm, help string) *faultKind {
	return &faultKind{name, help, func() faultAction { return &packetFault{spec: fabric.PacketFault{Harm: harm}} }}
}

// packetHarmer is a fault that leaves its name on packets.
type packetHarmer interface {
	harmsPackets()
}

// fabricFault is the part of a fault that the fabric carries out packet by packet.
type fabricFault struct {
	installed *fabric.Fault
	rate      *sim.Chance
}

func (f *fabricFault) harmsPackets() {}
func (f *fabricFault) begin()        { f.installed.Start() }
func (f *fabricFault) undo()         { f.installed.Stop() }

func (f *fabricFault) acts() (count uint64, required bool) { return f.installed.Acts(), f.rate == nil }

// packetFault harms the packets that match.
type packetFault struct {
	fabricFault
	spec  fabric.PacketFault
	match *matcher
}

func (f *packetFault) keys(p *plan) spec.Keys {
	keys := spec.Keys{
		spec.NewKey("match", &f.match, p.matcherType(), "The packets, as they leave `node`; without that, as they leave the node that made them.").
			Implied().Usually("all"),
		spec.NewKey("skip", &f.spec.Skip, spec.Number[uint64](0, math.MaxInt64), "Matches to let through first, at each node.").Default("0"),
		spec.NewKey("times", &f.spec.Times, spec.Number[uint64](1, math.MaxInt64), "The most packets to harm, at each node.").Usually("all"),
		spec.NewKey("rate", &f.rate, spec.Optional(spec.Quantity(unit.Chance, 0, sim.Certain)), "The chance that a match is harmed.").Usually("`100%`"),
	}
	switch f.spec.Harm {
	case fabric.Delay:
		return append(keys, spec.NewKey("by", &f.spec.By, spec.PositiveDuration, "How long a packet is held back.").Required())
	case fabric.Rewrite:
		return append(keys, spec.NewKey("set", &f.spec.Set, spec.Map(settingKeys), "A new value for each of some fields of a matcher.").Required())
	}
	return keys
}

func settingKeys(settings *[]fabric.Setting) (keys spec.Keys) {
	for field := range fabric.Fields() {
		if !field.Rewritable() {
			continue
		}
		words := fieldWords(field)
		value := spec.Then(spec.Scalar(fieldTypeName(field, words), fieldParser(field, words)), func(value uint64) (uint64, error) {
			*settings = append(*settings, fabric.Setting{Field: field, Value: value})
			return value, nil
		})
		keys = append(keys, spec.NewKey(field.String(), new(uint64), value, fieldHelp[field]))
	}
	return keys
}

func (f *packetFault) check(at *spec.Value) error {
	match := f.match.source
	ofOtherEvents := slices.IndexFunc(slices.Collect(fabric.Fields()), func(field fabric.Field) bool {
		return field != fabric.EventField && onlyWords(field) && match.Get(field.String()) != nil
	})
	switch {
	case !f.match.admits(fabric.Tx) && !f.match.admits(fabric.Forward):
		return match.Get("event").Errorf("a fault acts on packets as they leave a node").Remedy("write tx or forward, or leave the field out")
	case ofOtherEvents >= 0:
		return match.Get(fabric.Field(ofOtherEvents).String()).Errorf("a packet that leaves a node has no such field").Remedy("remove it")
	case f.match.looksBack():
		return match.Get("time").Errorf("a fault cannot foresee when time 0 will be").Remedy("write ..0s for all of the bring-up")
	case f.spec.Harm == fabric.Rewrite && len(f.spec.Set) == 0:
		return at.Get("set").Errorf("no field is given").Remedy("write it like {rmpp.win: 1}")
	}
	return nil
}

func (f *packetFault) install(r *steps.Run, id string) (err error) {
	f.spec.Match, f.spec.Rate = f.match.bind(r), *cmp.Or(f.rate, new(sim.Certain))
	f.installed, err = r.Bed.Fabric().AddFault(id, f.spec)
	return err
}
