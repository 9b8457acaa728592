package steps

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// An SA answers a join before its manager has written the group's tree. So that a step which follows loses no packet to that,
// the steps join and leave last until the tables are set.

const (
	treeLookInterval = 10 * sim.Microsecond
	// openSMQuietTime is how long OpenSM must have written no multicast table to count as done. It does not say when it is.
	openSMQuietTime = sim.Millisecond
)

// awaitTrees has a step go on after its last answer, for as long as the subnet manager is writing multicast tables.
func awaitTrees(t *Task) {
	pending := managerOf(t.Run).TreesPending
	if t.Setup.BringUp.Name == realManager {
		last := lastTreeWork(t.Run)
		pending = func() bool { return t.Now().Sub(*last) < openSMQuietTime }
	}
	t.linger = func() bool {
		if !pending() {
			return false
		}
		t.At(t.Now().Add(treeLookInterval), func() {
			if !t.linger() {
				t.End(OK)
			}
		})
		return true
	}
}

// lastTreeWork returns a time that follows the latest answer to a join or leave, or Set of a multicast table.
// A run with OpenSM has one thread, so the observer and the director can share it.
func lastTreeWork(r *Run) *sim.Time {
	type watch struct{ last sim.Time }
	return &Shared(r, func() *watch {
		w := new(watch)
		attributes := fabric.On(fabric.Rx).Where(fabric.MADAttrField, uint64(wire.AttrMulticastForwardingTable), uint64(wire.AttrMCMemberRecord))
		r.Bed.Fabric().Observe(attributes, func(e *fabric.Event) { w.last = e.At })
		return w
	}).last
}
