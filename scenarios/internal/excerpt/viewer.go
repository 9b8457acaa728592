package excerpt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// So many events are shown before and after the one that a failure is about.
const (
	shownBefore = 5
	shownAfter  = 5
)

// Viewer gathers the lines of a scene as events pass.
type Viewer struct {
	scene
	run    *steps.Run
	before Ring
	rest   []string // From the anchor on.
}

// NewViewer returns a viewer for a run and its matchers.
func NewViewer(r *steps.Run, matchers *match.Set, f Focus) *Viewer {
	return &Viewer{scene: f(r, matchers), run: r, before: Ring{Size: shownBefore + shownAfter}}
}

// Full reports whether the viewer has all the lines that it shows.
func (v *Viewer) Full() bool { return len(v.rest) > shownAfter }

// See is given each event of the run in turn.
func (v *Viewer) See(e *fabric.Event) {
	switch {
	case v.Full():
	case v.rest == nil && v.anchor.Matches(e):
		v.rest = []string{"> " + Describe(v.run, e)}
	case !v.shown.Matches(e):
	case v.rest == nil:
		v.before.Add(e)
	default:
		v.rest = append(v.rest, "  "+Describe(v.run, e))
	}
}

// Lines returns the excerpt.
func (v *Viewer) Lines() (lines []string) {
	v.before.Each(func(e *fabric.Event) { lines = append(lines, "  "+Describe(v.run, e)) })
	if v.rest != nil {
		lines = lines[max(0, len(lines)-shownBefore):]
	}
	return condense(append(lines, v.rest...))
}

// routine are the fields that seldom differ among the events of one scene.
var routine = []string{"vl", "sl", "pkey", "opcode", "qp", "mad.class", "mad.method", "mad.attr", "mad.status", "mad.tid", "rmpp.status", "step"}

// condense moves the routine fields that have one value in all lines to a last line, so that the others fit a screen.
func condense(lines []string) []string {
	var common []string
	for _, field := range routine {
		pattern := regexp.MustCompile(` ` + regexp.QuoteMeta(field) + `=("(\\.|[^"])*"|\S+)`)
		found := pattern.FindAllString(strings.Join(lines, "\n"), -1)
		if len(found) < 2 || len(slices.Compact(found)) > 1 {
			continue
		}
		common = append(common, found[0])
		for i, line := range lines {
			lines[i] = pattern.ReplaceAllString(line, "")
		}
	}
	if len(common) == 0 {
		return lines
	}
	return append(lines, "  throughout:"+strings.Join(common, ""))
}
