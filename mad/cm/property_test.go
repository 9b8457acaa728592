package cm_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/sim"
)

var seeds = flag.Int("seeds", 300, "how many seeds to connect with under random faults")

// fate is what has become of one end.
type fate struct {
	conn               *cm.Conn
	established, ended int
}

// trial is one seed's programs. They answer at once, late or never, reject, give up and disconnect at random.
type trial struct {
	*rig
	random *sim.Rand
	fates  map[*cm.Conn]*fate
	all    []*fate
}

func (p *trial) fate(conn *cm.Conn) *fate {
	if p.fates[conn] == nil {
		p.fates[conn] = &fate{conn: conn}
		p.all = append(p.all, p.fates[conn])
	}
	return p.fates[conn]
}

// later runs an action at once, or up to 16 s from now, by when the state may no longer allow it.
func (p *trial) later(action func()) {
	if p.random.Below(3) > 0 {
		action()
		return
	}
	p.Engine().At(p.Engine().Now().Add(sim.Millisecond<<p.random.Below(15)), action)
}

func (p *trial) react(h *host, e cm.Event) {
	f, conn := p.fate(e.Conn), e.Conn
	mayDisconnect := func() {
		if f.established++; p.random.Below(4) == 0 {
			p.later(func() {
				if conn.State() == cm.Connected {
					require.NoError(p.tb, conn.Disconnect(nil))
				}
			})
		}
	}
	switch e.Kind {
	case cm.Requested, cm.Accepted:
		if p.random.Below(3) == 0 {
			require.NoError(p.tb, conn.Postpone(cm.Delay{Time: 22, OnlyIfRepeated: p.random.Below(2) == 0}))
		}
		p.later(func() {
			switch {
			case conn.State() == cm.Closed || conn.State() == cm.TimeWait:
			case p.random.Below(8) == 0:
				require.NoError(p.tb, conn.Reject(nil))
				f.ended++
			case e.Kind == cm.Requested:
				h.oblige(e)
			default:
				h.oblige(e)
				mayDisconnect()
			}
		})
	case cm.Established:
		mayDisconnect()
	case cm.DisconnectRequested:
		h.oblige(e)
		f.ended++
	case cm.Rejected, cm.TimedOut, cm.Disconnected:
		f.ended++
	}
}

// No protocol can make two ends agree if all messages are lost, so each host loses at most 12, which is fewer than the retries.
func (p *trial) addFaults() (faults []*fabric.Fault) {
	for i, fault := range []fabric.PacketFault{
		{Harm: fabric.Lose, Times: 12}, {Harm: fabric.Duplicate},
		{Harm: fabric.Delay, By: 10 * sim.Microsecond}, {Harm: fabric.Delay, By: 5 * sim.Second}, {Harm: fabric.Delay, By: 13 * sim.Second},
	} {
		fault.Match = fabric.Matcher{}.Where(fabric.MADClassField, uint64(wire.ClassCM))
		fault.Rate = sim.Certain / 10 * sim.Chance(p.random.Below(6))
		faults = append(faults, must(p.Fabric().AddFault(fmt.Sprint("fault ", i), fault)))
		faults[i].Start()
	}
	return faults
}

func TestUnderFaultsBothEndsAreConnectedOrBothClosed(t *testing.T) {
	var connected, closed, extra int
	var counted cm.Counters
	for seed := range sim.Seed(*seeds) {
		p := &trial{rig: newRig(t, seed), random: sim.NewRand(seed, "programs"), fates: map[*cm.Conn]*fate{}}
		for _, h := range []*host{p.a, p.b} {
			for kind := cm.Requested; kind <= cm.TimeWaitOver; kind++ {
				h.on[kind] = func(e cm.Event) { p.react(h, e) }
			}
		}
		p.addFaults()
		var active []*fate
		for range 3 {
			f := p.fate(p.connect())
			if active = append(active, f); p.random.Below(8) == 0 {
				p.later(func() {
					if state := f.conn.State(); state == cm.REQSent || state == cm.MRAREQReceived {
						f.conn.Close()
						f.ended++
					}
				})
			}
		}
		p.RunFor(30 * sim.Minute)

		alive := 0
		for _, f := range p.all {
			state := f.conn.State()
			require.Contains(t, []cm.State{cm.Connected, cm.Closed}, state, "seed %d", seed)
			if state == cm.Connected {
				alive++
				require.Equal(t, [2]int{1, 0}, [2]int{f.established, f.ended}, "seed %d", seed)
			} else {
				require.LessOrEqual(t, f.established, 1, "seed %d", seed)
				require.Equal(t, 1, f.ended, "seed %d", seed)
			}
		}
		require.Equal(t, 3*alive, p.a.Entries()+p.b.Entries(), "seed %d: a closed end leaves nothing behind", seed)
		for _, f := range active {
			var peers []wire.QPN // Those of the passive ends that are connected to it.
			for _, other := range p.all[len(active):] {
				if terms := other.conn.Terms(); other.conn.State() == cm.Connected && terms.Peer.QP == f.conn.Terms().Local.QP {
					peers = append(peers, terms.Local.QP)
				}
			}
			if f.conn.State() == cm.Connected {
				require.Equal(t, []wire.QPN{f.conn.Terms().Peer.QP}, peers, "seed %d", seed)
				connected++
			} else {
				require.Empty(t, peers, "seed %d", seed)
				closed++
			}
		}
		extra += max(0, len(p.all)-2*len(active))
		counted.Timeouts += p.a.Counters().Timeouts
		counted.Duplicates += p.b.Counters().Duplicates
	}
	t.Logf("%d connected, %d closed, %d passive ends for late REQs, %+v", connected, closed, extra, counted)
	assert.Greater(t, min(connected, closed, int(counted.Timeouts), int(counted.Duplicates)), *seeds/2, "the faults must bite")
}
