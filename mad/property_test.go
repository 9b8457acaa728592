package mad_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

// weather is what a wire does to each MAD.
type weather struct {
	Loss, Duplication, Lateness sim.Chance
	LongestDelay                sim.Duration
}

// trial is one transfer over a bad wire, with a reply if it has a timeout.
type trial struct {
	Seed              sim.Seed
	Weather           weather
	Client, Server    mad.Config
	Size, ReplySize   int
	Timeout           sim.Duration
	Retries           int
	request, reply    []byte
	requests, replies [][]byte // As they were delivered.
	ends, replyEnds   []mad.Status
}

func (tr *trial) run(tb testing.TB) {
	tb.Helper()
	engine, draws := sim.NewEngine(1, sim.Microsecond), sim.NewRand(tr.Seed)
	client, server := newPortOn(engine, mad.Place{}, tr.Client), newPortOn(engine, mad.Place{}, tr.Server)
	tr.connect(client, server, draws)
	tr.connect(server, client, draws)
	tr.request, tr.reply = randomBytes(draws, tr.Size), randomBytes(draws, tr.ReplySize)

	var responder *mad.Agent
	responder = server.register(tb, saServer(func(r mad.Received) {
		tr.requests = append(tr.requests, r.Message.Bytes())
		if tr.Timeout > 0 && len(tr.requests) == 1 {
			response := rmpp.NewMessage(newMAD(wire.ClassSA, r.MAD.Method()|wire.ResponseBit, r.MAD.TID()), tr.reply)
			_, err := responder.SendMessage(response, mad.SendOptions{To: r.From, Retries: tr.Retries, Done: record(&tr.replyEnds)})
			require.NoError(tb, err)
		}
	}))
	requester := client.register(tb, saClient(func(r mad.Received) { tr.replies = append(tr.replies, r.Message.Bytes()) }))
	_, err := requester.SendMessage(saMessage(requester.TID(1), tr.request),
		mad.SendOptions{To: peer, Timeout: tr.Timeout, Retries: tr.Retries, Done: record(&tr.ends)})
	require.NoError(tb, err)
	engine.Run(sim.Never)
}

func record(ends *[]mad.Status) func(mad.Result) {
	return func(r mad.Result) { *ends = append(*ends, r.Status) }
}

func randomBytes(draws *sim.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(draws.Uint64())
	}
	return data
}

func (tr *trial) connect(from, to *port, draws *sim.Rand) {
	after := func(delay sim.Duration, do func()) { from.Node().NewTimer(do).Start(delay) }
	from.onPost = func() {
		after(sim.Microsecond, func() {
			sent := from.completeOne()
			copies := 1
			if draws.Hit(tr.Weather.Duplication) {
				copies++
			}
			for range copies {
				delay := sim.Microsecond
				if draws.Hit(tr.Weather.Lateness) {
					delay += sim.Duration(draws.Below(uint64(tr.Weather.LongestDelay)))
				}
				if !draws.Hit(tr.Weather.Loss) {
					after(delay, func() { to.Receive(sent.qp, peer, &sent.mad) })
				}
			}
		})
	}
}

func drawTrial(t *rapid.T) *trial {
	chance := rapid.SampledFrom([]sim.Chance{0, sim.Percent, 5 * sim.Percent, 20 * sim.Percent, 60 * sim.Percent, sim.Certain})
	size := rapid.OneOf(rapid.IntRange(0, 601), rapid.IntRange(0, 30_000))
	config := rapid.Custom(func(t *rapid.T) mad.Config {
		return mad.Config{
			Profile:   rapid.SampledFrom(profiles).Draw(t, "profile"),
			RecvQueue: rapid.SampledFrom([]int{64, 512}).Draw(t, "queue"),
		}
	})
	return &trial{
		Seed: sim.Seed(rapid.Uint64().Draw(t, "seed")),
		Weather: weather{
			chance.Draw(t, "loss"), chance.Draw(t, "duplication"), chance.Draw(t, "lateness"),
			rapid.SampledFrom([]sim.Duration{20 * sim.Microsecond, 3 * sim.Second, sim.Minute}).Draw(t, "delay"),
		},
		Client: config.Draw(t, "client"), Server: config.Draw(t, "server"),
		Size: size.Draw(t, "size"), ReplySize: size.Draw(t, "reply"),
		Timeout: rapid.SampledFrom([]sim.Duration{0, 0, 100 * sim.Millisecond, 3 * sim.Second, sim.Minute}).Draw(t, "timeout"),
		Retries: rapid.IntRange(0, 12).Draw(t, "retries"),
	}
}

func TestRMPPDeliversExactlyOrErrsAndEndsOnce(t *testing.T) {
	outcomes := map[mad.Status]int{}
	property := rapid.Custom(drawTrial)
	for seed := range 10_000 { // Fixed seeds, so that every run of the test tries the same weather.
		tr := property.Example(seed)
		tr.run(t)
		tr.checkDeliveries(t, fmt.Sprintf("seed %d", seed))
		for _, status := range tr.ends {
			outcomes[status]++
		}
	}
	for _, status := range []mad.Status{mad.OK, mad.TimedOut, mad.Aborted} {
		assert.Greater(t, outcomes[status], 10, "the weather must bring about %v", status)
	}
}

func (tr *trial) checkDeliveries(t *testing.T, name string) {
	t.Helper()
	for _, request := range tr.requests {
		require.Equal(t, tr.request, request, name)
	}
	for _, reply := range tr.replies {
		require.Equal(t, tr.reply, reply, name)
	}
	// Linux's lost timer is the one way not to end: see the drill short-timeout-hangs.
	if mayHang := tr.Timeout > 0 && tr.Timeout <= 2*sim.Second && !tr.Client.Profile.KeepAckTimer; mayHang && len(tr.ends) == 0 {
		return
	}
	require.Len(t, tr.ends, 1, name)
	succeeded, doubleSided := tr.ends[0] == mad.OK, tr.Timeout > 0
	if succeeded {
		require.NotEmpty(t, tr.requests, name)
	}
	require.Equal(t, succeeded && doubleSided, len(tr.replies) == 1, name)
	require.LessOrEqual(t, len(tr.replies), 1, name)
	if doubleSided && len(tr.requests) > 0 {
		require.Len(t, tr.replyEnds, 1, name)
	}
}

func TestMendedFinishesWhereLinuxCannot(t *testing.T) {
	for _, loss := range []sim.Chance{5, 20, 50} {
		for seed := range sim.Seed(10) {
			attempt := func(p rmpp.Profile, timeout sim.Duration) *trial {
				tr := &trial{
					Seed: seed, Weather: weather{Loss: loss * sim.Percent}, Client: mad.Config{Profile: p}, Server: mad.Config{Profile: p},
					Size: 300_000, ReplySize: 20_000, Timeout: timeout, Retries: 100,
				}
				tr.run(t)
				tr.checkDeliveries(t, fmt.Sprintf("%d%% loss, seed %d", loss, seed))
				return tr
			}
			assert.NotEqual(t, []mad.Status{mad.OK}, attempt(rmpp.Linux(), 0).ends, "%d%% loss, seed %d", loss, seed)
			assert.Equal(t, []mad.Status{mad.OK}, attempt(rmpp.Mended(), 0).ends, "%d%% loss, seed %d", loss, seed)
			both := attempt(rmpp.Mended(), sim.Hour)
			assert.Equal(t, []mad.Status{mad.OK, mad.OK}, append(both.ends, both.replyEnds...), "%d%% loss, seed %d", loss, seed)
		}
	}
}
