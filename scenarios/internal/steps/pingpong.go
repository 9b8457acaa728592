package steps

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

var (
	blueFlamePosts = &Metric{Name: "blueflame_posts", Unit: unit.Count, Help: "Requests that `from` pushed by BlueFlame."}
	doorbellPosts  = &Metric{Name: "doorbell_posts", Unit: unit.Count, Help: "Requests for which it rang the doorbell."}
)

func init() {
	Register(Kind{
		Name: "pingpong",
		Help: "Measures latency as perftest does: half the round trip of a send or write, and the whole of a read or atomic. " +
			"On UC and UD, a ping that has no answer within `timeout` is given up.",
		Metrics: append([]*Metric{blueFlamePosts, doorbellPosts, connectTime, Retransmits, outOfOrder, congestionMarks, leastRate}, Latency...),
		New:     func() Step { return new(pingPongStep) },
	})
}

type pingPongStep struct {
	verbsKeys
	from, to topo.Endpoint
	count    int
	running  *workload.PingPong
}

func (p *pingPongStep) Keys(s *Setup) spec.Keys {
	return append(spec.Keys{
		spec.NewKey("from", &p.from, s.Port(), "The client.").Required(),
		spec.NewKey("to", &p.to, s.Port(), "The server.").Required(),
		spec.NewKey("count", &p.count, spec.Number(1, math.MaxInt32), "How many pings are sent. None is a warm-up.").Default("1000"),
	}, p.keys(s, "`send`", "`2B`", "`236B`; `220B` for a write, `188B` on UD")...)
}

func (p *pingPongStep) Check(s *Setup, at *spec.Value) error {
	p.settle(at, hca.Send, workload.UsualPingSize)
	if at.Get("inline") == nil {
		p.message.Inline = p.message.UsualInline()
	}
	return cmp.Or(needAdapters(s, at.Get("from"), p.from), needAdapters(s, at.Get("to"), p.to), blameConflict(at, p.message.CheckPingPong()))
}

func (p *pingPongStep) Start(t *Task) {
	pair := portPair{p.from, p.to}
	p.lane.withPaths(t, slices.Values([]portPair{pair}), func(paths pathFinder) {
		path := paths(pair)
		if p.message.SL, p.message.MTU = path.SL, path.MTU; p.fitDatagrams(t, pair, path.MTU) {
			p.play(t)
		}
	})
}

func (p *pingPongStep) play(t *Task) {
	client, ok := p.sender(t, p.from)
	if !ok {
		return
	}
	server, ok := verbsEnd(t, p.to, t.Tally(p.to.Node))
	if !ok {
		return
	}
	server.PKeyIndex = p.receiverIndex(t, client, p.from, p.to)
	var err error
	if p.running, err = workload.StartPingPong(&p.message, p.count, p.qps, client, server); err != nil {
		t.Fail("%v", err)
	}
}

func (p *pingPongStep) Report(t *Task) {
	if p.reportConnecting(t); p.running != nil {
		counters := p.running.Counters()
		t.Set(blueFlamePosts, int64(counters.BlueFlamePosts))
		t.Set(doorbellPosts, int64(counters.DoorbellPosts))
		t.Set(Retransmits, int64(counters.Retransmits))
		t.undelivered = p.message.Transport != wire.RC && t.Read(LatencyMin).Missing
	}
}
