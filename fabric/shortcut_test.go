package fabric

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
)

func newFatTree(t *testing.T, threads int) *Fabric {
	t.Helper()
	topology, err := topo.FatTree(4)
	require.NoError(t, err)
	f, err := New(topology, Config{Threads: threads})
	require.NoError(t, err)
	return f
}

// Comparing engines proves nothing about a short cut that both take.
func TestTheReferenceEngineTakesNoShortCut(t *testing.T) {
	for threads, want := range []portFlags{0, bypassesQueue | mayHoldCredit} {
		f, taken := newFatTree(t, threads), portFlags(0)
		for i := range f.ports {
			f.ports[i].node.AllowQueueBypass()
			taken |= f.ports[i].flags & (bypassesQueue | mayHoldCredit)
		}
		assert.Equal(t, want, taken)
		assert.Equal(t, threads > 0, f.Node(0).Port(1).mayBypassQueue(0, 0))
	}
}

func TestNoCreditIsHeldBetweenThreads(t *testing.T) {
	f, crossing := newFatTree(t, 2), 0
	f.openLane(0)
	for cable := range f.topology.Cables() {
		if a, b := f.Port(cable.A), f.Port(cable.B); a.node.worker != b.node.worker {
			crossing++
			assert.Zero(t, (a.flags|b.flags)&mayHoldCredit)
			b.receiveLane(0).heldDue = 1
			a.Lane(0)
			assert.EqualValues(t, 1, b.receiveLane(0).heldDue, "reading a lane's credit leaves the other thread's memory alone")
		}
	}
	assert.Positive(t, crossing)
}

func TestAFaultOrObserverForOneNodeLeavesTheOthersUnwatched(t *testing.T) {
	f := newFatTree(t, 1)
	watched := func() (nodes []int) {
		for i := range f.nodes {
			if n := &f.nodes[i]; n.watchesForward || n.observed|n.faulted != 0 {
				nodes = append(nodes, i)
			}
		}
		return nodes
	}
	stop := f.Observe(Matcher{}.Where(NodeField, 3), func(*Event) {})
	fault, err := f.AddFault("loss", PacketFault{Harm: Lose, Match: Matcher{}.Where(NodeField, 3, 20)})
	require.NoError(t, err)
	fault.Start()
	fault.Start()
	assert.Equal(t, []int{3, 20}, watched())
	fault.Stop()
	assert.Equal(t, []int{3}, watched())
	stop()
	stop()
	assert.Empty(t, watched())
}
