package route

import (
	"fmt"
	"strings"
)

// String returns the partitions as a partitions.conf for OpenSM.
func (p *Partitions) String() string {
	var text strings.Builder
	for _, d := range p.all() {
		d.write(&text)
	}
	return text.String()
}

// write puts each member on a line of its own, since OpenSM cuts long lines.
func (d definition) write(text *strings.Builder) {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune("#,:;=", r) {
			return '_'
		}
		return r
	}, clipped(d.name))
	fmt.Fprintf(text, "%s=%v", name, d.key)
	if d.first {
		text.WriteString(", indx0")
	}
	if d.ipoib {
		text.WriteString(", ipoib")
	}
	for _, flag := range d.groupFlags {
		fmt.Fprintf(text, ", %v", flag)
	}
	text.WriteString(" :\n")
	for _, group := range d.groups {
		fmt.Fprintf(text, "  mgid=%v", group.mgid)
		for _, flag := range group.flags {
			fmt.Fprintf(text, ",%v", flag)
		}
		text.WriteString("\n")
	}
	lines := make([]string, len(d.members))
	for i, m := range d.members {
		lines[i] = m.String()
	}
	if len(lines) == 0 {
		lines = []string{scopeNames[noPorts]}
	}
	text.WriteString("  " + strings.Join(lines, ",\n  ") + ";\n")
}

func (m member) String() string {
	membership := "=limited"
	if m.full {
		membership = "=full"
	}
	if m.scope == onePort {
		return m.guid.String() + membership
	}
	return scopeNames[m.scope] + membership
}
