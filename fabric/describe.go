package fabric

import (
	"fmt"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
)

// Describe returns an event as a line of its kind, its place and its fields, which have a matcher's names. It has no time.
func (f *Fabric) Describe(e *Event) string {
	var line strings.Builder
	fmt.Fprintf(&line, "%v %s", e.Kind, f.portName(topo.Endpoint{Node: e.Node, Port: e.Port}))
	for field := range Fields() {
		switch value, ok := e.Value(field); {
		case !ok || field <= PortField:
		case value == 0 && (field == FECNField || field == BECNField): // Most runs never set them.
		case field == FaultField:
			fmt.Fprintf(&line, " %v=%s", field, e.Fault.name)
		default:
			fmt.Fprintf(&line, " %v=%s", field, field.Format(value))
		}
	}
	for _, slot := range e.PKeys {
		fmt.Fprintf(&line, " index=%d old=%v new=%v", slot.Index, slot.Old, slot.New)
	}
	separator := " cycle="
	for _, end := range e.Cycle {
		line.WriteString(separator + f.portName(end))
		separator = ","
	}
	return line.String()
}

func (f *Fabric) portName(end topo.Endpoint) string {
	return fmt.Sprintf("%s[%d]", f.topology.Node(end.Node).ID(), end.Port)
}
