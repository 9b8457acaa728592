package topo

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric/wire"
)

// What ibsim can read: its lines hold 255 bytes.
const (
	maxExportedID          = 63
	maxExportedDescription = 128
	maxPeerDescription     = 64
)

var exportWords = [...]struct{ record, guid string }{
	wire.CA:     {"Ca", "caguid"},
	wire.Switch: {"Switch", "switchguid"},
	wire.Router: {"Rt", "rtguid"},
}

// Export writes the topology as ibnetdiscover would. Cables that state no rate get fallback, unless that is zero.
//
// [Read] gives the same topology back, but for what [Topology.ExportLosses] lists.
func (t *Topology) Export(w io.Writer, fallback wire.LinkRate) error {
	var text []byte
	ports, switches := 0, len(t.OfType(wire.Switch))
	for _, n := range t.nodes {
		ports += n.NumPorts()
	}
	text = fmt.Appendf(text, "#\n# Topology file: written by ibfab\n# ibsim limits: -N %d -S %d -P %d\n#\n",
		t.Len(), switches, ports+switches)
	if end, ok := t.InitiatedFrom(); ok {
		text = fmt.Appendf(text, "# Initiated from node %016x port %016x\n", uint64(t.nodes[end.Node].GUID()), uint64(t.initiator))
	}
	out := bufio.NewWriter(w)
	for _, n := range t.nodes {
		text = t.appendHeader(text, n)
		for p := range n.Peers() {
			cable, _ := t.CableAt(Endpoint{n.index, p})
			text = t.appendPortLine(text, cable, cable.RateOr(fallback))
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	return out.Flush()
}

// ExportLosses returns a warning for each kind of thing that the topology holds and [Topology.Export] cannot write,
// because the format or ibsim has no place for it.
func (t *Topology) ExportLosses() (warnings []error) {
	warn := func(count int, what, remedy string) {
		if count > 0 {
			warnings = append(warnings, refuse("the export drops %s (%d)", what, count).Remedy("%s", remedy))
		}
	}
	delays := 0
	for _, c := range t.cables {
		if c.Delay != 0 {
			delays++
		}
	}
	warn(delays, "the delays of cables", "keep the scenario for them, since the format has none")
	warn(len(t.filter(func(n *Node) bool { return t.exportedID(n) != n.ID() })),
		fmt.Sprintf("ids that are longer than %d bytes or hold # or @", maxExportedID), "select those nodes by description or GUID")
	warn(len(t.filter(func(n *Node) bool { return printable(n.Description(), maxExportedDescription) != n.Description() })),
		fmt.Sprintf("control characters and all beyond %d bytes from descriptions", maxExportedDescription), "select those nodes by id or GUID")
	warn(len(t.commands), `the console commands after "do"`, "append them to the export")
	return warnings
}

func (t *Topology) appendHeader(text []byte, n *Node) []byte {
	words := exportWords[n.Type()]
	text = fmt.Appendf(text, "\nvendid=0x%x\ndevid=0x%x\nsysimgguid=0x%x\n%s=0x%x",
		uint32(n.VendorID()), n.DeviceID(), uint64(n.SystemGUID()), words.guid, uint64(n.GUID()))
	if n.Type() == wire.Switch {
		text = fmt.Appendf(text, "(%x)", uint64(n.PortGUID(0)))
	}
	text = fmt.Appendf(text, "\n%s\t%d \"%s\"\t\t# \"%s\"",
		words.record, n.NumPorts(), t.exportedID(n), printable(n.Description(), maxExportedDescription))
	switch {
	case n.EnhancedPort0():
		text = appendLID(append(text, " enhanced port 0"...), n, 0)
	case n.Type() == wire.Switch:
		text = appendLID(append(text, " base port 0"...), n, 0)
	}
	return append(text, '\n')
}

func (t *Topology) appendPortLine(text []byte, c Cable, rate wire.LinkRate) []byte {
	near, far := t.nodes[c.A.Node], t.nodes[c.B.Node]
	text = appendPort(text, near, c.A.Port)
	text = fmt.Appendf(text, "\t\"%s\"", t.exportedID(far))
	text = appendPort(text, far, c.B.Port)
	text = append(text, "\t\t#"...)
	if near.Type() != wire.Switch {
		text = appendLID(text, near, c.A.Port)
	}
	// This copy is only for people, and ibsim would take "rows=9" in it for the mask s=9.
	description := strings.ReplaceAll(printable(far.Description(), maxPeerDescription), "=", " ")
	farLID, _ := far.LID(c.B.Port)
	text = fmt.Appendf(text, " \"%s\" lid %d", description, farLID)
	if rate.Valid() {
		text = fmt.Appendf(text, " %v", rate)
	}
	return append(text, '\n')
}

func appendLID(text []byte, n *Node, p wire.PortNum) []byte {
	lid, lmc := n.LID(p)
	return fmt.Appendf(text, " lid %d lmc %d", lid, lmc)
}

func appendPort(text []byte, n *Node, p wire.PortNum) []byte {
	if n.Type() == wire.Switch {
		return fmt.Appendf(text, "[%d]", p)
	}
	return fmt.Appendf(text, "[%d](%x) ", p, uint64(n.PortGUID(p)))
}

func (t *Topology) exportedID(n *Node) string {
	if id := n.ID(); id == printable(id, maxExportedID) && !strings.ContainsAny(id, "#@") {
		return id
	}
	id := defaultID(n.Type(), n.GUID())
	for t.byID[id] != nil {
		id += "+"
	}
	return id
}

// printable cuts text to so many bytes of whole characters, with spaces for control characters.
func printable(text string, size int) string {
	if len(text) > size {
		text = strings.ToValidUTF8(text[:size], "")
	}
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
