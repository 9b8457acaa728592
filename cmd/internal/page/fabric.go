package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// mostMarks bounds the symbols in a picture of the fabric.
const mostMarks = 400

var symbolMeanings = map[draw.Symbol]string{draw.Culprit: "named by the diagnosis", draw.Dead: "dead", draw.Degraded: "degraded"}

func symbolWords(symbols []draw.Symbol) string {
	var words []string
	for _, symbol := range symbols {
		words = append(words, symbolMeanings[symbol])
	}
	return strings.Join(words, ", ")
}

// symbolKeys explains the symbols that some links bear.
func symbolKeys(links []*link) (keys []key) {
	for _, symbol := range []draw.Symbol{draw.Culprit, draw.Dead, draw.Degraded} {
		if slices.ContainsFunc(links, func(l *link) bool { return slices.Contains(l.symbols, symbol) }) {
			keys = append(keys, key{Symbol: trusted(symbol.SVG()), Text: symbolMeanings[symbol]})
		}
	}
	return keys
}

func rampKey(m measure, ramp draw.Ramp) key {
	return key{Lead: "0", Colors: ramp.Colors, Text: percent(ramp.Top) + " of the time " + m.legend}
}

// fabricFigures draws the fabric once for each measure of which there is enough, or else once with no colors.
// The ramps suit its peer too, which is the run itself unless two stand side by side.
func (h *history) fabricFigures(width float64, peer *history) (figures []figure) {
	fabric, marked := draw.NewFabric(h.Topology, h.names, width), h.marked(mostMarks)
	var marks []draw.Mark
	for _, l := range marked {
		for _, symbol := range l.symbols {
			marks = append(marks, draw.Mark{Port: l.from, Symbol: symbol, Tooltip: h.describe(l) + ": " + symbolMeanings[symbol]})
		}
	}
	for _, m := range h.measures() {
		overlay := draw.Overlay{Shares: make(map[topo.Endpoint]float64), Marks: marks, Ramp: m.rampUpTo(max(h.greatestShare(m), peer.greatestShare(m)))}
		for _, l := range h.links {
			overlay.Shares[l.from] = h.share(l, m)
		}
		keys := append([]key{rampKey(m, overlay.Ramp)}, symbolKeys(marked)...)
		figures = append(figures, figure{Kind: m.kind, Title: m.title, Keys: keys, SVG: trusted(fabric.SVG(overlay))})
	}
	if len(figures) == 0 {
		return []figure{{Kind: "topology", Keys: symbolKeys(marked), SVG: trusted(fabric.SVG(draw.Overlay{Marks: marks}))}}
	}
	return figures
}

// fabricNote says how to read the pictures of the fabric.
func (h *history) fabricNote() string {
	t, measures := h.Topology, h.measures()
	note := fmt.Sprintf("%s, %s and %s.", counted(len(t.HCAs()), "adapter"),
		counted(len(t.OfType(wire.Switch)), "switch"), counted(t.NumCables(), "cable"))
	if len(measures) == 0 {
		return note + " Nothing was sent from time 0 on."
	}
	note += " Each half of a cable has the color of the port at its end, and a box or a bundle of cables that of its worst port."
	note += fmt.Sprintf(" Shares are of the %s in which steps were at work.", formatTime(h.workTime))
	if h.greatestShare(waiting) <= waiting.leastShown {
		note += fmt.Sprintf(" No link waited for credit for more than %s of the time.", percent(waiting.leastShown))
	}
	return note
}
