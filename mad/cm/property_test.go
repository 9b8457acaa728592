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

// No protocol can make two ends agree if all messages are lost, so each host loses at most 6.
// Together they then spoil at most 12 of the 16 attempts of an exchange.
func (p *trial) addFaults() {
	for i, fault := range []fabric.PacketFault{
		{Harm: fabric.Lose, Times: 6}, {Harm: fabric.Duplicate},
		{Harm: fabric.Delay, By: 10 * sim.Microsecond}, {Harm: fabric.Delay, By: 5 * sim.Second}, {Harm: fabric.Delay, By: 13 * sim.Second},
	} {
		fault.Match = fabric.Matcher{}.Where(fabric.MADClassField, uint64(wire.ClassCM))
		fault.Rate = sim.Certain / 10 * sim.Chance(p.random.Below(6))
		must(p.Fabric().AddFault(fmt.Sprint("fault ", i), fault)).Start()
	}
}

// attempts is how many connections a trial asks for at once. Their active ends come first in [trial.all].
const attempts = 3

func runTrial(t *testing.T, seed sim.Seed) *trial {
	t.Helper()
	p := &trial{rig: newRig(t, seed), random: sim.NewRand(seed, "programs"), fates: map[*cm.Conn]*fate{}}
	for _, h := range []*host{p.a, p.b} {
		for kind := cm.Requested; kind <= cm.TimeWaitOver; kind++ {
			h.on[kind] = func(e cm.Event) { p.react(h, e) }
		}
	}
	p.addFaults()
	for range attempts {
		if f := p.fate(p.connect()); p.random.Below(8) == 0 {
			p.later(f.giveUp)
		}
	}
	p.RunFor(30 * sim.Minute)
	return p
}

func (f *fate) giveUp() {
	if state := f.conn.State(); state == cm.REQSent || state == cm.MRAREQReceived {
		f.conn.Close()
		f.ended++
	}
}

func TestUnderFaultsBothEndsAreConnectedOrBothClosed(t *testing.T) {
	var connected, closed, timeouts, duplicates int
	for seed := range sim.Seed(*seeds) {
		p := runTrial(t, seed)
		var active, passive [][2]wire.QPN // The QPs of each connection, as its connected ends know them.
		for i, f := range p.all {
			terms := f.conn.Terms()
			if f.conn.State() != cm.Connected {
				require.Equal(t, cm.Closed, f.conn.State(), "seed %d", seed)
				require.LessOrEqual(t, f.established, 1, "seed %d", seed)
				require.Equal(t, 1, f.ended, "seed %d", seed)
				continue
			}
			require.Equal(t, [2]int{1, 0}, [2]int{f.established, f.ended}, "seed %d", seed)
			if i < attempts {
				active = append(active, [2]wire.QPN{terms.Local.QP, terms.Peer.QP})
			} else {
				passive = append(passive, [2]wire.QPN{terms.Peer.QP, terms.Local.QP})
			}
		}
		require.ElementsMatch(t, active, passive, "seed %d", seed)
		require.Equal(t, 2*3*len(active), p.a.Entries()+p.b.Entries(), "seed %d: a connected end is in three tables, and a closed one in none", seed)
		connected, closed = connected+len(active), closed+attempts-len(active)
		timeouts, duplicates = timeouts+int(p.a.Counters().Timeouts), duplicates+int(p.b.Counters().Duplicates)
	}
	t.Logf("%d connected and %d closed, with %d time-outs and %d duplicates", connected, closed, timeouts, duplicates)
	assert.Greater(t, min(connected, closed, timeouts, duplicates), *seeds/2, "the faults must bite")
}
