package steps

import (
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// BringUp is a way for a subnet to come up.
type BringUp struct {
	Name, Help string
	// Manages says that a subnet manager runs.
	Manages bool
	// Check, if not nil, is called once the map "subnet" has been read from at.
	Check func(s *Setup, at *spec.Value) error
	// Start is called at power-on. It has up called once, at a stop, which makes that moment time 0.
	Start func(r *Run, up func()) error
}

// noBringUp is the word after "bring_up" that leaves the fabric as it is at power-on.
const noBringUp = "none"

// BringUps has the ways to bring a subnet up, by name.
var BringUps = map[string]*BringUp{}

// RegisterBringUp adds a value of "bring_up" to the language.
func RegisterBringUp(b BringUp) { BringUps[b.Name] = &b }

func init() {
	RegisterBringUp(BringUp{
		Name: noBringUp, Help: "Links train, and nothing configures the ports, which have only the LIDs of the topology's file. Only directed routes work.",
		Start: func(_ *Run, up func()) error {
			up()
			return nil
		},
	})
	RegisterBringUp(BringUp{
		Name: "instant", Help: "The tables are installed at power-on. No subnet manager runs, so no trap is sent and nothing reroutes.",
		Start: func(r *Run, up func()) error {
			if err := r.Bed.BringUp(); err != nil {
				return err
			}
			up()
			return nil
		},
	})
}

// Section is a group of the keys of "subnet", which are read into a T.
type Section[T any] struct {
	index int
}

// subnetSettings is a section's T within one setup.
type subnetSettings struct {
	value  any
	keys   spec.Keys
	finish func(at *spec.Value) error
}

var subnetSections []func(*Setup) subnetSettings

// SubnetKeys adds keys to "subnet". Finish is called once all keys are read from the map at, which is
// empty if the scenario has none.
func SubnetKeys[T any](keys func(*Setup, *T) spec.Keys, finish func(s *Setup, read *T, at *spec.Value) error) Section[T] {
	subnetSections = append(subnetSections, func(s *Setup) subnetSettings {
		value := new(T)
		return subnetSettings{value, keys(s, value), func(at *spec.Value) error { return finish(s, value, at) }}
	})
	return Section[T]{len(subnetSections) - 1}
}

// afterSubnet has check called once "subnet" has been read, and so the settings of all nodes too.
func afterSubnet(check func(*Setup) error) {
	SubnetKeys(func(*Setup, *struct{}) spec.Keys { return nil }, func(s *Setup, _ *struct{}, _ *spec.Value) error { return check(s) })
}

// Of returns what a scenario gives for the section's keys.
func (section Section[T]) Of(s *Setup) *T {
	value, _ := s.subnet[section.index].value.(*T)
	return value
}

// SubnetKey is the key "subnet" of a scenario.
func (s *Setup) SubnetKey() spec.Key {
	read := func(at *spec.Value) (*Setup, error) { return s, s.readSubnet(at) }
	subnet := spec.Type[*Setup]{Shape: spec.Shape{Name: "a map", Keys: s.subnetKeys}, Read: read}
	return spec.NewKey("subnet", new(*Setup), subnet, "How the subnet comes up and is configured.").Implied()
}

func (s *Setup) subnetKeys() spec.Keys {
	keys := spec.Keys{spec.NewKey("bring_up", &s.BringUp, spec.Word("bring-up", BringUps), "Who configures the subnet.").Default("instant")}
	s.subnet = nil
	for _, newSettings := range subnetSections {
		section := newSettings(s)
		s.subnet, keys = append(s.subnet, section), append(keys, section.keys...)
	}
	return keys
}

func (s *Setup) readSubnet(at *spec.Value) error {
	if err := s.subnetKeys().Read(at); err != nil {
		return err
	}
	for _, section := range s.subnet {
		if err := section.finish(at); err != nil {
			return err
		}
	}
	if s.BringUp.Check == nil {
		return nil
	}
	return s.BringUp.Check(s, at)
}
