package scenarios

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/director"
	"github.com/ibfab/ibfab/scenarios/internal/expect"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// Options change a scenario as it is loaded. The zero value leaves it as it was written.
type Options struct {
	// Set pins variables to one value each, written as in a scenario.
	Set map[string]string
	// Seed, if not nil, replaces the scenario's seed, or pins a swept one.
	Seed *sim.Seed
	// Topology is a file that replaces the scenario's topology.
	Topology string
	// BringUp replaces the scenario's "bring_up".
	BringUp string
	// Partitions is a file in OpenSM's format that replaces the scenario's partitions.
	Partitions string
}

func (o Options) clone() Options {
	if o.Set = maps.Clone(o.Set); o.Seed != nil {
		o.Seed = new(*o.Seed)
	}
	return o
}

// Scenario is a file that has been checked at every point of its sweep. It is safe for concurrent use.
type Scenario struct {
	name, path  string
	source      []byte
	description string
	options     Options
	file        *spec.File
	points      []*Point
	topologies  director.TopologyCache
	read        steps.Inputs
	inputs      []string
	warnings    []error
}

// Parse is [Load] for a scenario's text. Messages call it path, and the files that it names are looked for beside that.
func Parse(path string, text []byte, options Options) (*Scenario, error) {
	text, err := input.Read(path, bytes.NewReader(text), spec.MaxFileSize)
	if err != nil {
		return nil, err
	}
	s, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	return s.complete(options)
}

func parse(path string, text []byte) (*Scenario, error) {
	file, err := spec.Parse(path, text)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return &Scenario{name: name, path: path, source: text, file: file}, nil
}

// complete reads the scenario at each point that the options leave.
func (s *Scenario) complete(options Options) (*Scenario, error) {
	s.options, s.warnings = options.clone(), s.file.Unused()
	pins, err := s.pins()
	if err != nil {
		return nil, err
	}
	sweep, err := s.file.Sweep(pins)
	if err != nil {
		return nil, err
	}
	var coverage expect.Coverage
	usedKeys := map[string]bool{}
	// Most large sweeps are over seeds, and points that differ in nothing else need be read only once.
	read, seedStandsAlone := map[string]*Point{}, s.file.SeedStandsAlone()
	for number := range sweep.Len() {
		point := &Point{scenario: s, point: sweep.Point(number)}
		s.points = append(s.points, point)
		key := point.Vars().with(Vars{{Name: spec.SeedVariable}}).key()
		if twin := read[key]; twin != nil {
			point.needs = twin.needs
			if point.seed, err = point.sweptSeed(); err != nil {
				return nil, err
			}
			continue
		}
		p, err := point.read()
		if err != nil {
			return nil, err
		}
		point.seed, point.needs = p.Seed, p.Needs()
		if seedStandsAlone {
			read[key] = point
		}
		s.absorb(p)
		coverage.Add(p.Expectations.All)
		for _, key := range p.UsedKeys {
			usedKeys[key] = true
		}
	}
	s.warnings = slices.DeleteFunc(s.warnings, func(warning error) bool {
		unused, ok := errors.AsType[steps.UnusedKeyError](warning)
		return ok && usedKeys[unused.Key]
	})
	if err := coverage.Check(); err != nil && len(pins) == 0 {
		return nil, err
	}
	return s, nil
}

func (s *Scenario) pins() (map[string]*spec.Value, error) {
	texts := map[string]string{}
	maps.Copy(texts, s.options.Set)
	if s.options.Seed != nil && s.file.Sweeps(spec.SeedVariable) {
		texts[spec.SeedVariable] = strconv.FormatUint(uint64(*s.options.Seed), 10)
	}
	pins := map[string]*spec.Value{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var err error
		if pins[name], err = spec.ParseValue("--set "+name, texts[name]); err != nil {
			return nil, err
		}
	}
	return pins, nil
}

// absorb keeps what a point tells about the scenario as a whole.
func (s *Scenario) absorb(p *director.Setup) {
	if s.description == "" {
		s.description = p.Description
	}
	for _, path := range p.Files {
		if !slices.Contains(s.inputs, path) {
			s.inputs = append(s.inputs, path)
		}
	}
	const mostWarnings = 100
	for _, warning := range p.Warnings {
		if len(s.warnings) < mostWarnings && !slices.ContainsFunc(s.warnings, func(w error) bool { return w.Error() == warning.Error() }) {
			s.warnings = append(s.warnings, warning)
		}
	}
}

func (s *Scenario) declares(variable string) bool {
	return slices.Contains(s.file.Variables(), variable)
}

// Name returns what results call the scenario: its file's name without the extension.
func (s *Scenario) Name() string { return s.name }

// Files lists what the scenario was read from: first the path or library name that it was loaded by, then the files that it names.
func (s *Scenario) Files() []string { return append([]string{s.path}, s.inputs...) }

// Source returns the scenario's text.
func (s *Scenario) Source() []byte { return slices.Clone(s.source) }

// Description returns the scenario's sentence about itself.
func (s *Scenario) Description() string { return s.description }

// Points returns a point for each combination of the swept values, of which the last changes fastest. There is at least one.
func (s *Scenario) Points() []*Point { return slices.Clone(s.points) }

// Warnings returns the oddities that were tolerated in the scenario and the files that it names.
func (s *Scenario) Warnings() []error { return slices.Clone(s.warnings) }

// Options returns those that the scenario was loaded with.
func (s *Scenario) Options() Options { return s.options.clone() }
