package steps

import (
	"fmt"
	"path/filepath"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// LinkRate is the type of a link's width and speed.
var LinkRate = spec.Scalar("a link rate", wire.ParseLinkRate).Offering("4xQDR", "4xFDR", "4xEDR", "4xHDR", "4xNDR", "4xXDR")

// Setup is a scenario at one point of its sweep, as far as it has been read.
// The order of reading is topology, nodes, subnet, steps, faults, expectations.
type Setup struct {
	Topology *topo.Topology
	Seed     sim.Seed
	// Dir is the scenario's folder.
	Dir     string
	BringUp *BringUp
	// Options are what the testbed will be built with.
	Options testbed.Options
	Entries []*Entry
	// Inputs is shared by all points of the scenario.
	Inputs *Inputs

	// ExecAt is where the scenario first asks for a real program, if it does.
	ExecAt *spec.Value
	// ExecsAt are all the places where it does.
	ExecsAt []*spec.Value
	// AsksPMA is set if a step reads performance counters.
	AsksPMA bool
	// Files are those that the scenario refers to.
	Files    []string
	Warnings []error
	// Tell, if not nil, is given each further warning as it comes.
	Tell func(error)
	// UsedKeys are the keys that have an effect at this point, of those that may lack one: see [UnusedKeyError].
	UsedKeys []string

	byID       map[string]*Entry
	nodeRules  []nodeRule
	subnet     []subnetSettings // In step with subnetSections.
	partitions map[string]wire.PKey
	later      []func() error
}

// Entry is a step as the scenario lists it.
type Entry struct {
	ID   string
	Kind *Kind
	Step Step
	// Enabled is false for a step that is checked but not run.
	Enabled bool
	// Memory is the least that the step is known to need, and MemoryAt where it asks for that.
	Memory   int64
	MemoryAt *spec.Value
}

// Add appends a step, whose id must be new.
func (s *Setup) Add(entry *Entry) {
	if s.byID == nil {
		s.byID = map[string]*Entry{}
	}
	s.Entries, s.byID[entry.ID] = append(s.Entries, entry), entry
}

// Find returns the step with an id, or nil.
func (s *Setup) Find(id string) *Entry { return s.byID[id] }

// StepIDs lists the ids of the steps.
func (s *Setup) StepIDs() []string {
	ids := make([]string, len(s.Entries))
	for i, entry := range s.Entries {
		ids[i] = entry.ID
	}
	return ids
}

// Step is the type of a step's id. It serves in faults and expectations, which are read after all steps.
func (s *Setup) Step() spec.Type[*Entry] {
	return spec.Type[*Entry]{Shape: spec.Shape{Name: "a step's id"}, Read: func(v *spec.Value) (*Entry, error) {
		id, err := spec.Text.Read(v)
		if err == nil && s.Find(id) == nil {
			err = v.Unknown("step", s.StepIDs())
		}
		return s.Find(id), err
	}}
}

// Path resolves the path of an input file, which is relative to the scenario.
func (s *Setup) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	s.Files = append(s.Files, path)
	return path
}

// Warn tells the user of something odd that does not stop the run.
func (s *Setup) Warn(warnings ...error) {
	for _, warning := range warnings {
		if s.Tell != nil {
			s.Tell(warning)
		} else {
			s.Warnings = append(s.Warnings, warning)
		}
	}
}

// UnusedKeyError is the warning that a key has no effect at one point of a sweep, as "tables" has none beside "routing: ftree".
// That is no error, so that a sweep can vary the other key. It is withdrawn if another point uses the key.
type UnusedKeyError struct {
	error
	Key string
}

// warnUnlessUsed notes whether a key of a map has an effect at this point, if the map has that key.
func (s *Setup) warnUnlessUsed(at *spec.Value, key string, used bool, cause, remedy string) {
	switch v := at.Get(key); {
	case v == nil:
	case used:
		s.UsedKeys = append(s.UsedKeys, key)
	default:
		s.Warn(UnusedKeyError{v.Errorf("%s", cause).Remedy("%s", remedy), key})
	}
}

// warnUnlessBringUpUses is [Setup.warnUnlessUsed] for a key that depends on the bring-up. Other is a bring-up that uses it.
func (s *Setup) warnUnlessBringUpUses(at *spec.Value, key string, used bool, other string) {
	s.warnUnlessUsed(at, key, used, fmt.Sprintf("it has no effect with bring_up %q", s.BringUp.Name), "remove it, or use bring_up: "+other)
}

// NeedManager returns an error for the step at, unless a subnet manager will run.
func (s *Setup) NeedManager(at *spec.Value) error {
	if s.BringUp.Manages {
		return nil
	}
	return at.Errorf("this step needs a subnet manager, and bring_up %q runs none", s.BringUp.Name).
		Remedy("add subnet: {bring_up: sm}")
}

// NeedExec notes that the value at runs a real program. The run then needs the user's leave, and keeps to one thread.
func (s *Setup) NeedExec(at *spec.Value) {
	s.ExecsAt = append(s.ExecsAt, at)
	s.ExecAt = s.ExecsAt[0]
}

// NeedMemory notes that the value at makes the step last added hold at least so many bytes, so that a run that cannot fit
// is refused.
func (s *Setup) NeedMemory(at *spec.Value, bytes int64) {
	if step := s.Entries[len(s.Entries)-1]; bytes > step.Memory {
		step.Memory, step.MemoryAt = bytes, at
	}
}

// Later puts a check off until every step has been read.
func (s *Setup) Later(check func() error) { s.later = append(s.later, check) }

// StepsRead makes the checks that were put off.
func (s *Setup) StepsRead() error {
	for _, check := range s.later {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}
