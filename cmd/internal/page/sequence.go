package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

const mostLanes = 4

// sequenceFigures draws the MADs of a run, whose time 0 is zero.
func (r *Recording) sequenceFigures(zero sim.Time) []figure {
	if !r.sequence.hasMADs {
		return nil
	}
	lanes, names := r.lanes()
	laneOf := func(node topo.NodeIndex) int {
		if i := slices.Index(lanes, node); i >= 0 {
			return i
		}
		return len(lanes)
	}
	last := r.sequence.rows[len(r.sequence.rows)-1].at
	var rows []draw.Row
	for _, row := range r.sequence.rows {
		if row.fold.count > 0 {
			rows = append(rows, draw.Row{Kind: draw.Fold, Text: row.fold.String(), Color: draw.Gray})
			continue
		}
		drawn := row.drawn()
		drawn.From, drawn.To, drawn.Time = laneOf(row.from), laneOf(row.to), chartTime(row.at.Sub(zero), max(last.Sub(zero), zero.Sub(0)))
		if drawn.From == len(lanes) {
			drawn.Text += " · " + r.names[row.from]
		}
		if drawn.To == len(lanes) && row.to != row.from {
			drawn.Text += " → " + r.names[row.to]
		}
		rows = append(rows, drawn)
	}
	return []figure{{
		Kind: "sequence", SVG: trusted(draw.Sequence(names, rows, figureWidth)),
		Caption: "Each MAD is shown at the time it was sent. Gray bands stand for stretches that hold nothing new.",
	}}
}

// lanes returns the nodes that the chart shows most, in order of appearance. If there are others, a last name stands for them.
func (r *Recording) lanes() (lanes []topo.NodeIndex, names []string) {
	weights := make(map[topo.NodeIndex]int)
	for _, row := range r.sequence.rows {
		for _, node := range []topo.NodeIndex{row.from, row.to} {
			if row.fold.count > 0 {
				break
			}
			if weights[node]++; weights[node] == 1 {
				lanes = append(lanes, node)
			}
		}
	}
	all := len(lanes)
	if all > mostLanes {
		ranked := slices.SortedStableFunc(slices.Values(lanes), func(a, b topo.NodeIndex) int { return cmp.Compare(weights[b], weights[a]) })
		lanes = slices.DeleteFunc(lanes, func(node topo.NodeIndex) bool { return slices.Index(ranked, node) >= mostLanes-1 })
	}
	for _, node := range lanes {
		names = append(names, r.names[node])
	}
	if all > mostLanes {
		names = append(names, "other nodes")
	}
	return lanes, names
}

// chartTime keeps the digits in which neighboring rows differ, however late in a run they are.
func chartTime(t, longest sim.Duration) string {
	if longest < 100*sim.Millisecond {
		return fmt.Sprintf("%.2f µs", float64(t)/float64(sim.Microsecond))
	}
	return fmt.Sprintf("%.7f s", t.Seconds())
}

var harmWords = map[fabric.Harm]string{
	fabric.Lose: "dropped", fabric.Corrupt: "corrupted", fabric.Duplicate: "duplicated", fabric.Delay: "delayed", fabric.Rewrite: "rewritten",
}

func (m *message) drawn() draw.Row {
	switch m.kind {
	case fabric.Timeout:
		return draw.Row{Kind: draw.Note, Text: "time-out", Color: draw.Purple}
	case fabric.SubnetUp:
		return draw.Row{Kind: draw.Note, Text: "subnet up", Color: draw.Green}
	case fabric.Deadlock:
		return draw.Row{Kind: draw.Note, Text: "deadlock", Color: draw.Vermilion}
	case fabric.PortState:
		return draw.Row{Kind: draw.Note, Text: fmt.Sprintf("port %d down", m.port), Color: draw.Vermilion}
	}
	row := m.drawnAsSent()
	if m.header.Status != 0 {
		row.Text += fmt.Sprintf(", status 0x%04x", uint16(m.header.Status))
	}
	if m.harm != 0 {
		row.Text, row.Color = fmt.Sprintf("%s, %s by fault %s", row.Text, harmWords[m.harm], draw.Shorten(m.fault, 24)), draw.Orange
	}
	switch {
	case m.lost != 0 && m.lost != fabric.ByFault:
		row.Text += fmt.Sprintf(", dropped: %v", m.lost)
	case m.lost == 0 && !m.arrived:
		row.Text += ", held up"
	}
	if m.lost != 0 {
		row.Kind, row.Color = draw.Lost, draw.Vermilion
	}
	return row
}

func (m *message) drawnAsSent() draw.Row {
	switch h := m.rmpp; {
	case h.Type == wire.RMPPData && h.Segment == 1:
		return draw.Row{Text: fmt.Sprintf("DATA 1 (%s)", attr.Describe(m.header)), Color: draw.Blue}
	case h.Type == wire.RMPPData && h.Flags&wire.RMPPLast != 0:
		return draw.Row{Text: fmt.Sprintf("DATA %d, the last", h.Segment), Color: draw.Blue}
	case h.Type == wire.RMPPData:
		return draw.Row{Text: fmt.Sprintf("DATA %d", h.Segment), Color: draw.Blue}
	case h.Type == wire.RMPPAck:
		return draw.Row{Text: fmt.Sprintf("ACK %d, window to %d", h.Segment, h.LengthOrWindow), Color: draw.Green, Dashed: true}
	case h.Type != 0:
		return draw.Row{Text: fmt.Sprintf("%s, status %d", strings.ToUpper(h.Type.String()), h.Status), Color: draw.Vermilion}
	}
	return draw.Row{Text: attr.Describe(m.header), Color: draw.Ink, Dashed: m.header.Method&wire.ResponseBit != 0}
}

func (f fold) String() string {
	var parts []string
	if f.data > 0 {
		parts = append(parts, thousands(f.data)+" DATA")
	}
	for _, part := range []struct {
		count int
		noun  string
	}{
		{f.acks, "ACK"}, {f.others, "MAD"}, {f.lost, "drop"}, {f.timeouts, "time-out"},
		{f.count - f.data - f.acks - f.others - f.timeouts, "state change"},
	} {
		if part.count > 0 {
			parts = append(parts, counted(part.count, part.noun))
		}
	}
	if f.first == f.last {
		return strings.Join(parts, ", ") + " at once"
	}
	return fmt.Sprintf("%s in %s", strings.Join(parts, ", "), formatSeconds(f.last.Sub(f.first).Seconds()))
}
