package mad

import (
	"maps"
	"slices"
)

// Crash is for a device whose host has gone down, and which has forgotten what was posted to it.
//
// Every agent is removed, with the messages that it had partly received. Its sends end as with [Agent.Unregister], but
// nothing is transmitted: peers learn of the crash only from their time-outs. Last, each agent's [Registration.Crashed]
// is called, oldest first. Snoopers stay, since they observe the simulation from outside.
func (l *Layer) Crash() {
	var agents []*Agent
	for _, id := range slices.Sorted(maps.Keys(l.agents)) {
		l.agents[id].gone = true // Now no callback can send through an agent whose turn is yet to come.
		agents = append(agents, l.agents[id])
	}
	l.crashing = true
	for _, a := range agents {
		a.Unregister()
	}
	l.crashing, l.queues = false, [2]sendQueue{}
	for _, a := range agents {
		if a.crashed != nil {
			a.crashed()
		}
	}
}
