// Package excerpt picks the few events of a run that explain a failure, and puts events into words.
package excerpt

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// Focus says where to look for the cause of a failure. It is made at the end of one run, and is then given a replay of that run
// with the matchers that were read for it.
type Focus func(*steps.Run, *match.Set) scene

// scene is the events worth showing, around the first that the anchor selects. Without such a one, it is the last of them.
type scene struct {
	shown, anchor fabric.Matcher
}

// Landmark is enough to find an event again in a replay.
type Landmark struct {
	At   sim.Time
	Node topo.NodeIndex
}

// LandmarkOf returns the time and node of an event.
func LandmarkOf(e *fabric.Event) Landmark { return Landmark{e.At, e.Node} }

// atEnds leaves out the events that would repeat a packet's story: at each hop, post and snooper.
var atEnds = fabric.On(fabric.Tx, fabric.Rx, fabric.Drop, fabric.Timeout, fabric.PKeyChange, fabric.PortState, fabric.SubnetUp, fabric.Deadlock)

func isTrouble(e *fabric.Event) bool {
	rmppType, _ := e.Value(fabric.RMPPTypeField)
	return e.Kind == fabric.Drop || e.Kind == fabric.Timeout || e.Kind == fabric.Deadlock ||
		rmppType == uint64(wire.RMPPStop) || rmppType == uint64(wire.RMPPAbort)
}

func troubleAmong(shown fabric.Matcher) scene { return scene{shown, shown.And(isTrouble)} }

// Anywhere shows the first trouble in the fabric.
var Anywhere Focus = func(*steps.Run, *match.Set) scene { return troubleAmong(atEnds) }

// OnNodes shows the first trouble at some nodes.
func OnNodes(nodes ...*topo.Node) Focus {
	return func(*steps.Run, *match.Set) scene { return troubleAmong(match.AtNodes(fabric.Matcher{}, nodes...)) }
}

// OnStep shows the first trouble among a step's packets.
func OnStep(id string) Focus {
	return func(r *steps.Run, _ *match.Set) scene {
		return troubleAmong(match.OfSteps(atEnds, r, r.Setup.Find(id)))
	}
}

// OnEvent shows an event that matched, among those of its node and the trouble of any.
func OnEvent(m *match.Matcher, mark Landmark) Focus {
	return func(r *steps.Run, matchers *match.Set) scene {
		return scene{
			shown: fabric.Matcher{}.And(func(e *fabric.Event) bool {
				return e.Node == mark.Node && (e.Kind == fabric.Forward || atEnds.Matches(e)) || isTrouble(e) && atEnds.Matches(e)
			}),
			anchor: matchers.Same(m).Bind(r).And(func(e *fabric.Event) bool { return LandmarkOf(e) == mark }),
		}
	}
}

// OnMiss shows what happened instead at the nodes where nothing matched.
func OnMiss(m *match.Matcher) Focus {
	if m.Nodes() == nil {
		return Anywhere
	}
	return OnNodes(m.Nodes()...)
}
