package excerpt

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// Describe gives an event's line in a trace: the seconds from time 0, what happened where, and its fields.
func Describe(r *steps.Run, e *fabric.Event) string {
	sign, since := "", r.SinceZero(e.At)
	if since < 0 {
		sign, since = "-", -since
	}
	line := fmt.Sprintf("%s%d.%012d %s", sign, since/sim.Second, since%sim.Second, r.Bed.Fabric().Describe(e))
	if owner := r.Owner(e); owner != nil {
		line += " step=" + quoteUnlessPlain(owner.ID)
	}
	if node := r.Setup.Topology.Node(e.Node); node.Description() != node.ID() {
		line += "  # " + node.Description()
	}
	return strings.Map(func(r rune) rune { // A topology's names could steer the terminal.
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, line)
}

func quoteUnlessPlain(word string) string {
	if strings.ContainsAny(word, ` "`) {
		return strconv.Quote(word)
	}
	return word
}
