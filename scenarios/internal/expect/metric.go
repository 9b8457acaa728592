package expect

import (
	"slices"
	"sync"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/excerpt"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// metricMeasure is the form "metric": something that a step has measured, or that a node holds.
type metricMeasure struct {
	name string
	of   *spec.Value
	port *wire.PortNum

	step       *steps.Entry
	stepMetric *steps.Metric
	node       *topo.Node
	nodeMetric *steps.NodeMetric
}

// metricName is made at first use, when all kinds and metrics have registered.
var metricName = sync.OnceValue(func() spec.Type[string] {
	names := nodeMetricNames()
	for _, kind := range steps.Kinds() {
		names = append(names, metricNames(kind)...)
	}
	slices.Sort(names)
	return spec.Text.Called("a name").Offering(slices.Compact(names)...)
})

func (m *metricMeasure) Keys(*steps.Setup) spec.Keys {
	return spec.Keys{
		spec.NewKey("metric", &m.name, metricName(), "A metric of a step, or a counter of a node.").Required(),
		spec.NewKey("of", &m.of, spec.Raw.Called("a step's id or a node"), "The step or node.").Required(),
		spec.NewKey("port", &m.port, spec.Optional(steps.PortNumber), "The port whose counter is meant.").Usually("the sum over all"),
	}
}

func metricNames(kind *steps.Kind) (names []string) {
	for _, metric := range kind.AllMetrics() {
		names = append(names, metric.Name)
	}
	return names
}

func nodeMetricNames() (names []string) {
	for _, metric := range steps.NodeMetrics() {
		names = append(names, metric.Name)
	}
	return names
}

// Check tells a step from a node by the metric, so a step may have a node's name.
func (m *metricMeasure) Check(s *steps.Setup, at *spec.Value) (*steps.Metric, error) {
	step, ofNodes := s.Find(m.of.String()), slices.Index(nodeMetricNames(), m.name)
	node, notNode := s.Node().Read(m.of)
	switch {
	case step != nil && slices.Contains(metricNames(step.Kind), m.name):
		if m.port != nil {
			return nil, at.Get("port").Errorf("a step has no ports").Remedy("remove it")
		}
		m.step, m.stepMetric = step, step.Kind.AllMetrics()[slices.Index(metricNames(step.Kind), m.name)]
		return m.stepMetric, nil
	case ofNodes >= 0 && notNode == nil:
		m.node, m.nodeMetric = node, steps.NodeMetrics()[ofNodes]
		return &m.nodeMetric.Metric, m.checkPort(at)
	case step != nil:
		return nil, at.Get("metric").Errorf("a step of kind %s has no metric %q", step.Kind.Name, m.name).
			Remedy("%s", input.Suggest(m.name, metricNames(step.Kind)))
	case ofNodes >= 0:
		return nil, notNode
	case notNode == nil:
		return nil, at.Get("metric").Errorf("a node has no metric %q", m.name).Remedy("%s", input.Suggest(m.name, nodeMetricNames()))
	}
	return nil, m.of.Unknown("step", s.StepIDs())
}

func (m *metricMeasure) checkPort(at *spec.Value) error {
	switch {
	case m.port == nil:
	case m.nodeMetric.Node != nil:
		return at.Get("port").Errorf("%s is counted for the node as a whole", m.name).Remedy("remove it")
	case *m.port < m.node.FirstPort() || int(*m.port) > m.node.NumPorts():
		return at.Get("port").Errorf("%v has no port %d", m.node, *m.port).Remedy("use %d to %d", m.node.FirstPort(), m.node.NumPorts())
	}
	return nil
}

func (m *metricMeasure) Watch(r *steps.Run) func() steps.Reading {
	if m.step != nil {
		return func() steps.Reading { return r.Task(m.step.ID).Read(m.stepMetric) }
	}
	return func() steps.Reading { return m.readNode(r) }
}

func (m *metricMeasure) readNode(r *steps.Run) (reading steps.Reading) {
	end := r.Bed.EndPort(m.node.Index())
	first, last := int(m.node.FirstPort()), m.node.NumPorts()
	if m.port != nil {
		end.Port, first, last = *m.port, int(*m.port), int(*m.port)
	}
	switch {
	case m.nodeMetric.Node != nil:
		reading.Number = m.nodeMetric.Node(r, m.node)
	case m.nodeMetric.PKeys != nil:
		reading.Text = pkeysText(slices.DeleteFunc(slices.Clone(m.nodeMetric.PKeys(r, end)), func(key wire.PKey) bool { return !key.Valid() }))
	default:
		for port := first; port <= last; port++ {
			reading.Number += m.nodeMetric.Port(r, topo.Endpoint{Node: end.Node, Port: wire.PortNum(port)})
		}
	}
	return reading
}

func (m *metricMeasure) focus() excerpt.Focus {
	if m.step != nil {
		return excerpt.OnStep(m.step.ID)
	}
	return excerpt.OnNodes(m.node)
}
