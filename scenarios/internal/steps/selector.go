package steps

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

var selector = spec.Text.Called("a node").Offering("ca.first", "ca.last", "ca.*", "switch.first", "switch.last", "switch.*", "aggregation.*")

// PortNumber is the type of a port's number on a node.
var PortNumber = spec.Number[wire.PortNum](0, topo.MaxPorts)

// Node is the type of a selector that fits one node.
func (s *Setup) Node() spec.Type[*topo.Node] {
	return spec.Then(selector, func(text string) (*topo.Node, error) { return s.Topology.SelectOne(text) })
}

// ProgramNode is [Setup.Node] for a node on which a program is to run.
func (s *Setup) ProgramNode() spec.Type[*topo.Node] {
	return spec.Then(s.Node(), func(node *topo.Node) (*topo.Node, error) { return node, node.CheckRunsPrograms() })
}

// Nodes is the type of one selector or several, which fit any number of nodes.
func (s *Setup) Nodes() spec.Type[[]*topo.Node] {
	return spec.Then(spec.OneOrMany(selector), func(texts []string) ([]*topo.Node, error) { return s.Topology.Select(texts...) })
}

// Port is the type of a selector that fits one node, and stands for its lowest cabled port, or port 0 of a switch.
// A port's GUID stands for that port. A program is to use the port, so an aggregation node is refused.
func (s *Setup) Port() spec.Type[topo.Endpoint] {
	return spec.Then(selector, func(text string) (topo.Endpoint, error) { return s.Topology.SelectProgramPort(text) })
}

// Ports is [Setup.Port] for any number of nodes. Where several fit, those without a cable are passed over.
func (s *Setup) Ports() spec.Type[[]topo.Endpoint] {
	return spec.Then(s.AnyPorts(), func(ends []topo.Endpoint) ([]topo.Endpoint, error) {
		for _, end := range ends {
			if err := s.Topology.Node(end.Node).CheckRunsPrograms(); err != nil {
				return nil, err
			}
		}
		return ends, nil
	})
}

// AnyPorts is [Setup.Ports] for ports that are only asked or named, which those of aggregation nodes can be too.
func (s *Setup) AnyPorts() spec.Type[[]topo.Endpoint] {
	return spec.Then(spec.OneOrMany(selector), func(texts []string) (ends []topo.Endpoint, err error) {
		listed := map[topo.Endpoint]bool{}
		for _, text := range texts {
			fitting, err := s.endpoints(text)
			if err != nil {
				return nil, err
			}
			for _, end := range fitting {
				if !listed[end] {
					listed[end], ends = true, append(ends, end)
				}
			}
		}
		return ends, nil
	})
}

func (s *Setup) endpoints(text string) (ends []topo.Endpoint, err error) {
	nodes, err := s.Topology.Select(text)
	for _, node := range nodes {
		if end, ok := node.UsualPort(); ok {
			ends = append(ends, end)
		}
	}
	if err != nil || len(nodes) > 1 && len(ends) > 0 {
		return ends, err
	}
	end, err := s.Topology.SelectPort(text)
	return []topo.Endpoint{end}, err
}
