package study

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

func itemsOf(list *spec.Value) []*spec.Value {
	if list == nil {
		return nil
	}
	items, _ := list.Items() // The scenario has been checked.
	return items
}

// toYAML turns a value whose variables are filled in into a tree that can be edited. Some keys of a map may be left out.
func toYAML(v *spec.Value, leftOut ...string) *yaml.Node {
	node := &yaml.Node{Style: yaml.FlowStyle}
	entries, err := v.Entries()
	switch {
	case v.IsList():
		node.Kind = yaml.SequenceNode
		for _, item := range itemsOf(v) {
			node.Content = append(node.Content, cmp.Or(toYAML(item), &yaml.Node{Kind: yaml.MappingNode}))
		}
	case v.IsMap():
		node.Kind = yaml.MappingNode
		for _, entry := range entries {
			if key := entry.Key.String(); !slices.Contains(leftOut, key) {
				setKey(node, key, toYAML(entry.Value))
			}
		}
	case err == nil: // Nothing was written after its key, which is left out in turn.
		return nil
	default:
		return text(v.String())
	}
	return node
}

// text is a single value, which is not taken for a variable.
func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	switch {
	case strings.HasPrefix(value, "$"):
		node.Value = "$" + value
	case value == "":
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func mapping(key string, value *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	setKey(node, key, value)
	return node
}

// getKey returns a map's value for a key. It returns nil for anything but a map.
func getKey(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// setKey does nothing if value is nil.
func setKey(node *yaml.Node, key string, value *yaml.Node) {
	switch old := getKey(node, key); {
	case value == nil:
	case old != nil:
		*old = *value
	default:
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
}

func encode(node *yaml.Node) ([]byte, error) {
	return yaml.Dump(node, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
}
