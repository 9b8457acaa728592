package study

import (
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
)

// draft is one run of a scenario as a scenario of its own, in another folder: it has no variables, and its seed is fixed.
// It can be written with any faults.
type draft struct {
	body         *yaml.Node // Without faults and expectations.
	faults       []*fault
	expectations []expectation
}

// fault is one of the scenario's, or a single act of one.
type fault struct {
	id, origin string
	source     *spec.Value
	act        *act
	// silenced is set for one that is left to chance and never acted. It stays only if an expectation names it.
	silenced bool
}

func (f *fault) isRandom() bool { return f.source.Get("rate") != nil }

type expectation struct {
	number int
	is     string
	source *spec.Value
}

func newDraft(s *scenarios.Scenario, number int, seed sim.Seed, path string) (*draft, error) {
	point, err := pointOf(s, number)
	if err != nil {
		return nil, err
	}
	body, err := point.Body()
	if err != nil {
		return nil, err
	}
	d := &draft{body: toYAML(body, "vars", "sweep", "faults", "expect")}
	setKey(d.body, "seed", text(strconv.FormatUint(uint64(seed), 10)))
	if err := d.relocate(input.Folder(s.Files()[0]), filepath.Dir(path), s.Options()); err != nil {
		return nil, err
	}
	for _, source := range itemsOf(body.Get("faults")) {
		id := source.Get("id").String()
		d.faults = append(d.faults, &fault{id: id, origin: id, source: source})
	}
	for i, source := range itemsOf(body.Get("expect")) {
		var unmet []string
		if where := source.Get("where"); where != nil {
			if unmet, err = point.Unmet(where); err != nil {
				return nil, err
			}
		}
		if len(unmet) == 0 && source.Get("versus") == nil {
			e := expectation{number: i, source: source}
			if is := source.Get("is"); is != nil {
				e.is = is.String()
			}
			d.expectations = append(d.expectations, e)
		}
	}
	return d, nil
}

func pointOf(s *scenarios.Scenario, number int) (spec.Point, error) {
	file, err := spec.Parse(s.Files()[0], s.Source())
	if err != nil {
		return spec.Point{}, err
	}
	pins := make(map[string]*spec.Value)
	for name, value := range s.Options().Set {
		if pins[name], err = spec.ParseValue("--set "+name, value); err != nil {
			return spec.Point{}, err
		}
	}
	sweep, err := file.Sweep(pins)
	if err != nil {
		return spec.Point{}, err
	}
	return sweep.Point(number), nil
}

// writing is the text of a draft with certain faults.
type writing struct {
	text         []byte
	faults       []*yaml.Node
	expectations []expectation
}

// write leaves out what refers only to faults that are gone.
func (d *draft) write(faults []*fault) (w writing, err error) {
	heirs := make(map[string][]string)
	for _, f := range faults {
		heirs[f.origin] = append(heirs[f.origin], f.id)
	}
	body, faultList, expectList := *d.body, &yaml.Node{Kind: yaml.SequenceNode}, &yaml.Node{Kind: yaml.SequenceNode}
	for _, f := range faults {
		if node := f.toYAML(); renameFaults(node, heirs) {
			faultList.Content = append(faultList.Content, node)
		}
	}
	for _, e := range d.expectations {
		if node := toYAML(e.source, "where"); renameFaults(node, heirs) {
			expectList.Content, w.expectations = append(expectList.Content, node), append(w.expectations, e)
		}
	}
	body.Content, body.Style = slices.Clone(body.Content), 0
	if len(faultList.Content) > 0 {
		setKey(&body, "faults", faultList)
	}
	if len(expectList.Content) > 0 {
		setKey(&body, "expect", expectList)
	}
	for _, value := range body.Content {
		if value.Kind == yaml.SequenceNode {
			value.Style = 0 // An item to a line.
		}
	}
	w.faults = faultList.Content
	w.text, err = encode(&body)
	return w, err
}

func (f *fault) toYAML() *yaml.Node {
	if f.act == nil {
		whole := toYAML(f.source)
		if f.silenced {
			setKey(whole, "rate", text("0%"))
		}
		return whole
	}
	kind := f.source.Get("do").String()
	if kind == "bit_errors" {
		kind = "corrupt"
	}
	match := mapping("node", text(f.act.node))
	for i, field := range namings[f.act.packet.naming] {
		setKey(match, field.String(), text(field.Format(f.act.packet.values[i])))
	}
	node := mapping("id", text(f.id))
	setKey(node, "do", text(kind))
	setKey(node, "match", match)
	setKey(node, "skip", text(strconv.FormatUint(f.act.skip, 10)))
	setKey(node, "times", text("1"))
	for _, key := range []string{"by", "set"} {
		if value := f.source.Get(key); value != nil {
			setKey(node, key, toYAML(value))
		}
	}
	return node
}

// renameFaults has each matcher in a tree name the heirs of the faults that it named. It reports whether all still name some.
func renameFaults(node *yaml.Node, heirs map[string][]string) bool {
	if named := getKey(node, "fault"); named != nil {
		ids := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, id := range append([]*yaml.Node{named}, named.Content...) {
			for _, heir := range heirs[id.Value] {
				ids.Content = append(ids.Content, text(heir))
			}
		}
		*named = *ids
		return len(ids.Content) > 0
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !renameFaults(child, heirs) })
}
