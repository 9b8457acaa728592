// Package nccltests measures a collective over a range of sizes, and prints the table that nccl-tests would.
package nccltests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/ibfab/ibfab/hca/workload/collective"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

// Bench is a collective on a fabric. Each measurement is a run of a scenario with one step.
type Bench struct {
	// Fabric is the text of a scenario, whose steps, expectations and limit are left out. Path is where that is, for the files it names.
	Fabric []byte
	Path   string
	Load   scenarios.Options
	Run    scenarios.RunOptions

	Operation collective.Operation
	// Keys are further keys of the step, and Ranks its selectors.
	Keys  map[string]string
	Ranks []string
}

// FabricText returns the text of a scenario with one switch for each rail, to which so many hosts are cabled.
// Routing may be empty, and so may link.
func FabricText(hosts, rails int, link, routing string) ([]byte, error) {
	type tree struct{ Leaves, Spines, Hosts, Rails int }
	var s struct {
		Version  int
		Topology struct {
			Tree tree   `yaml:"leaf_spine"`
			Link string `yaml:",omitempty"`
		}
		Subnet struct {
			Routing string `yaml:",omitempty"`
		} `yaml:",omitempty"`
	}
	s.Version, s.Topology.Tree, s.Topology.Link, s.Subnet.Routing = 1, tree{rails, 1, hosts, rails}, link, routing
	return yaml.Marshal(s)
}

// Row is what one size came to. Time is the mean of an iteration in seconds, and the bandwidths are in bytes per second.
type Row struct {
	Size               int64
	Ranks              int
	Time, AlgBW, BusBW float64
	Notes              []string
}

// StepError reports a collective that did not end well.
type StepError struct {
	Size           int64
	Status, Reason string
}

func (e *StepError) Error() string {
	return fmt.Sprintf("at %d bytes the collective ended as %q: %s", e.Size, e.Status, e.Reason)
}

// Measure runs the collective at one size.
func (b *Bench) Measure(ctx context.Context, size int64) (Row, error) {
	point, err := b.point(size)
	if err != nil {
		return Row{}, b.withoutPosition(err)
	}
	options := b.Run
	options.Brief = true
	result, err := point.Run(ctx, options)
	if err != nil {
		return Row{}, b.withoutPosition(err)
	}
	step := result.Steps[0]
	if step.Status != "ok" {
		return Row{}, &StepError{size, step.Status, step.Reason}
	}
	metric := func(name string) float64 {
		value, _ := step.Metric(name)
		return value
	}
	return Row{size, int(metric("ranks")), metric("time.mean"), metric("algbw") / 8, metric("busbw") / 8, result.Notes}, nil
}

// point returns the fabric's scenario with the collective as its one step.
func (b *Bench) point(size int64) (*scenarios.Point, error) {
	text := func(value string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value, Style: yaml.DoubleQuotedStyle}
	}
	keys := map[string]string{"id": b.Operation.String(), "do": "collective", "op": b.Operation.String(), "size": fmt.Sprintf("%dB", size)}
	maps.Copy(keys, b.Keys)
	step := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		step.Content = append(step.Content, text(key), text(keys[key]))
	}
	if len(b.Ranks) > 0 {
		ranks := &yaml.Node{Kind: yaml.SequenceNode}
		for _, selector := range b.Ranks {
			ranks.Content = append(ranks.Content, text(selector))
		}
		step.Content = append(step.Content, text("ranks"), ranks)
	}

	// Empty documents may come before the scenario's.
	var document yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(b.Fabric)); len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode; {
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	for entry := range slices.Chunk(document.Content[0].Content, 2) {
		if key := entry[0].Value; key != "steps" && key != "expect" && key != "limit" {
			top.Content = append(top.Content, entry...)
		}
	}
	top.Content = append(top.Content, text("steps"), &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{step}})
	source, err := yaml.Marshal(top)
	if err != nil {
		return nil, err
	}
	s, err := scenarios.Parse(b.Path, source, b.Load)
	if err != nil {
		return nil, err
	}
	if len(s.Points()) > 1 {
		return nil, fmt.Errorf("%s has a sweep; pin each of its variables with --set", b.Path)
	}
	return s.Points()[0], nil
}

// withoutPosition takes the line off an error about the scenario, since the user has not written that text.
func (b *Bench) withoutPosition(err error) error {
	located, ok := errors.AsType[*input.Error](err)
	switch {
	case !ok || located.Position.File != b.Path:
		return err
	case located.Advice == "":
		return errors.New(located.Cause)
	}
	return fmt.Errorf("%s; %s", located.Cause, located.Advice)
}
