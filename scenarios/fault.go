package scenarios

import (
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// fault is an entry under "faults".
type fault struct {
	source    *spec.Value
	id        string
	kind      *faultKind
	at, until *sim.Duration
	action    faultAction
	// undone keeps a fault that has been withdrawn from beginning.
	active, undone bool
}

// faultKind is a word that a fault may have after "do".
type faultKind struct {
	name, help string
	new        func() faultAction
}

// faultAction is what one fault does in one run.
type faultAction interface {
	keys(*plan) spec.Keys
	// check is called once the keys are read from the map at.
	check(at *spec.Value) error
	// install is called at power-on, or at a stop before begin.
	install(r *steps.Run, id string) error
	begin()
	undo()
	// acts returns how often the fault has acted, and whether it had to.
	acts() (count uint64, required bool)
}

var faultKinds = slices.Concat(packetFaultKinds, linkFaultKinds)

func (k *faultKind) String() string { return k.name }

var faultKindType = spec.Choice("kind of fault", faultKinds...)

func (f *fault) keys() spec.Keys {
	return spec.Keys{
		spec.NewKey("do", &f.kind, faultKindType, "The kind of fault.").Required(),
		spec.NewKey("id", &f.id, idType, "The fault's name in results and matchers. It also seeds the fault's random draws.").Required(),
		spec.NewKey("at", &f.at, spec.Optional(spec.Duration), "When it begins, from time 0.").Usually("power-on"),
		spec.NewKey("until", &f.until, spec.Optional(spec.PositiveDuration), "When it is undone, from time 0.").Usually("never"),
	}
}

func (p *plan) faultType() spec.Type[*fault] {
	return spec.Type[*fault]{Read: p.readFault, Shape: spec.Shape{
		Name: "a fault",
		Keys: func() spec.Keys { return new(fault).keys() },
		Variants: func() (variants []spec.Variant) {
			for _, kind := range faultKinds {
				variants = append(variants, spec.Variant{Name: kind.name, Help: kind.help, Keys: kind.new().keys(p)})
			}
			return variants
		},
	}}
}

func (p *plan) readFault(v *spec.Value) (*fault, error) {
	f := &fault{source: v}
	if err := f.keys().ReadVariant(v, func() spec.Keys {
		f.action = f.kind.new()
		return f.action.keys(p)
	}); err != nil {
		return nil, err
	}
	taken := slices.ContainsFunc(p.faults, func(other *fault) bool { return other.id == f.id })
	if err := checkEntry(v, "fault", len(p.faults), taken); err != nil {
		return nil, err
	}
	if f.at != nil && f.until != nil && *f.until <= *f.at {
		return nil, v.Get("until").Errorf("%v is not after the fault begins, at %v", *f.until, *f.at).Remedy("both count from time 0")
	}
	if err := f.action.check(v); err != nil {
		return nil, err
	}
	p.faults = append(p.faults, f)
	return f, nil
}

func (f *fault) begin() {
	if f.active = !f.undone; f.active {
		f.action.begin()
	}
}

func (f *fault) undo() {
	f.undone = true
	if f.active {
		f.active = false
		f.action.undo()
	}
}

// schedule has the fault begin and end at its times from zero. Begun is called if it has a time to begin.
func (f *fault) schedule(r *steps.Run, zero sim.Time, begun func()) {
	if f.at != nil {
		r.At(zero.Add(*f.at), func() {
			f.begin()
			begun()
		})
	}
	if f.until != nil {
		r.At(zero.Add(*f.until), f.undo)
	}
}
