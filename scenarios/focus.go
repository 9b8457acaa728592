package scenarios

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// focus says where to look for the cause of a failure. It is made at the end of one session, for a replay of it.
type focus func(*session) scene

// scene is the events worth showing, around the first that the anchor selects. Without such a one, it is the last of them.
type scene struct {
	shown, anchor fabric.Matcher
}

// focuser is a measure that knows where to look when it has failed.
type focuser interface {
	focus() focus
}

// landmark is enough to find an event again in a replay.
type landmark struct {
	at   sim.Time
	node topo.NodeIndex
}

func landmarkOf(e *fabric.Event) landmark { return landmark{e.At, e.Node} }

// atEnds leaves out the events that would repeat a packet's story: at each hop, post and snooper.
var atEnds = fabric.On(fabric.Tx, fabric.Rx, fabric.Drop, fabric.Timeout, fabric.PKeyChange, fabric.PortState, fabric.SubnetUp, fabric.Deadlock)

func isTrouble(e *fabric.Event) bool {
	rmppType, _ := e.Value(fabric.RMPPTypeField)
	return e.Kind == fabric.Drop || e.Kind == fabric.Timeout || e.Kind == fabric.Deadlock ||
		rmppType == uint64(wire.RMPPStop) || rmppType == uint64(wire.RMPPAbort)
}

func troubleAmong(shown fabric.Matcher) scene { return scene{shown, shown.And(isTrouble)} }

func anywhere(*session) scene { return troubleAmong(atEnds) }

func stepFocus(id string) focus {
	return func(s *session) scene { return troubleAmong(ofSteps(atEnds, s.run, s.plan.Find(id))) }
}

// eventFocus shows an event that matched, among those of its node and the trouble of any.
func eventFocus(m *matcher, mark landmark) focus {
	return func(s *session) scene {
		return scene{
			shown: fabric.Matcher{}.And(func(e *fabric.Event) bool {
				return e.Node == mark.node && (e.Kind == fabric.Forward || atEnds.Matches(e)) || isTrouble(e) && atEnds.Matches(e)
			}),
			anchor: s.twin(m).bind(s.run).And(func(e *fabric.Event) bool { return landmarkOf(e) == mark }),
		}
	}
}

// missFocus shows what happened instead at the nodes where nothing matched.
func missFocus(m *matcher) focus {
	if m.nodes == nil {
		return anywhere
	}
	return func(*session) scene { return troubleAmong(atNodes(fabric.Matcher{}, m.nodes...)) }
}

// twin returns the session's own reading of a matcher that another session of the same point has read.
func (s *session) twin(m *matcher) *matcher {
	return s.plan.matchers[m.number]
}

// keptEvent is a copy of an event that outlives the call in which it was seen.
type keptEvent struct {
	event  fabric.Event
	packet fabric.Packet
	mad    wire.MAD
}

// eventRing keeps the latest events.
type eventRing struct {
	size   int
	events []*keptEvent
	oldest int
}

func (r *eventRing) add(e *fabric.Event) {
	var kept *keptEvent
	if len(r.events) < r.size {
		kept = new(keptEvent)
		r.events = append(r.events, kept)
	} else {
		kept, r.oldest = r.events[r.oldest], (r.oldest+1)%r.size
	}
	kept.event = *e
	kept.event.Cycle = slices.Clone(e.Cycle)
	if e.Packet != nil {
		kept.packet = *e.Packet
		kept.event.Packet = &kept.packet
	}
	if e.MAD != nil {
		kept.mad = *e.MAD
		kept.event.MAD = &kept.mad
	}
}

// each visits the events from the oldest on.
func (r *eventRing) each(visit func(*fabric.Event)) {
	for i := range r.events {
		visit(&r.events[(r.oldest+i)%len(r.events)].event)
	}
}

// So many events are shown before and after the one that a failure is about.
const (
	shownBefore = 5
	shownAfter  = 5
)

// viewer gathers the lines of a scene as events pass.
type viewer struct {
	scene
	session *session
	before  eventRing
	rest    []string // From the anchor on.
}

func newViewer(s *session, f focus) *viewer {
	return &viewer{scene: f(s), session: s, before: eventRing{size: shownBefore + shownAfter}}
}

func (v *viewer) full() bool { return len(v.rest) > shownAfter }

func (v *viewer) see(e *fabric.Event) {
	switch {
	case v.full():
	case v.rest == nil && v.anchor.Matches(e):
		v.rest = []string{"> " + v.session.describe(e)}
	case !v.shown.Matches(e):
	case v.rest == nil:
		v.before.add(e)
	default:
		v.rest = append(v.rest, "  "+v.session.describe(e))
	}
}

func (v *viewer) lines() (lines []string) {
	v.before.each(func(e *fabric.Event) { lines = append(lines, "  "+v.session.describe(e)) })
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
