package steps

import (
	"cmp"
	"math"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

var (
	streamMessages = &Metric{Name: "messages", Unit: unit.Count, Help: "Messages delivered."}
	messageRate    = &Metric{Name: "message_rate", Unit: unit.Frequency, Help: "Messages delivered per second."}
)

func init() {
	Register(Kind{
		Name: "stream",
		Help: "Sends messages from any number of sources, as fast as their depth allows. " +
			"A message's latency is from its post until its data is in memory: one way, or there and back for a read or atomic.",
		Metrics: append([]*Metric{streamMessages, Bytes, Throughput, messageRate, connectTime, Retransmits, outOfOrder, congestionMarks, leastRate}, Latency...),
		New:     func() Step { return new(streamStep) },
	})
}

type streamStep struct {
	verbsKeys
	traffic workload.Traffic[topo.Endpoint]
	group   *Group // In place of traffic.To.
	stream  workload.Stream

	sources []*workload.Source
	sinks   []*workload.Sink  // In step with traffic.To; nil for those that get nothing.
	tallies []*workload.Tally // Of the group's members.
}

func (st *streamStep) Keys(s *Setup) spec.Keys {
	traffic, stream := &st.traffic, &st.stream
	patterns := spec.Choice("pattern", workload.All, workload.Permutation, workload.Shift, workload.Uniform)
	return append(spec.Keys{
		spec.NewKey("from", &traffic.From, s.Ports(), "The sources.").Default("ca.*"),
		spec.NewKey("to", &traffic.To, s.Ports(), "The destinations. No source sends to itself.").Default("ca.*"),
		spec.NewKey("group", &st.group, spec.Optional(GroupType), "A multicast group to send datagrams to, in place of `to`. "+
			"`messages` then counts the deliveries to its members, but for the source."),
		spec.NewKey("pattern", &traffic.Pattern, patterns, "A source sends to each destination in turn (`all`), to a random one of its own "+
			"(`permutation`), to the one `offset` places on (`shift`), or each message to a random one (`uniform`).").Default("all"),
		spec.NewKey("offset", &traffic.Offset, spec.Number(0, math.MaxInt32), "For `shift`: source i sends to destination i + offset, wrapping round.").Default("1"),
		spec.NewKey("count", &stream.Count, spec.Number[int64](1, math.MaxInt32), "How many messages each source sends.").Default("1000"),
		spec.NewKey("for", &stream.For, spec.PositiveDuration, "How long each source goes on posting, in place of `count`."),
		spec.NewKey("every", &stream.Every, spec.Duration, "The least time from one of a source's posts to its next.").Default("0s"),
		spec.NewKey("depth", &stream.Depth, spec.Number(1, hca.MaxRequests), "The most messages that a source has outstanding.").Default("128"),
	}, st.keys(s, "`write`; `send` on UD", "`64KiB`; the MTU on UD", "`0B`")...)
}

func (st *streamStep) Check(s *Setup, at *spec.Value) error {
	if st.group != nil && at.Get("transport") == nil {
		st.message.Transport = wire.UD
	}
	if st.settle(at, hca.Write, workload.UsualStreamSize); at.Get("op") == nil && st.message.Transport == wire.UD {
		st.message.Opcode = hca.Send
	}
	if at.Get("for") != nil {
		if _, err := at.OneOf("count", "for"); err != nil {
			return err
		}
		if st.stream.Count = math.MaxInt64; st.stream.Every > 0 {
			st.stream.Count = int64((st.stream.For + st.stream.Every - 1) / st.stream.Every)
		}
	}
	if offset := at.Get("offset"); offset != nil && st.traffic.Pattern != workload.Shift {
		return offset.Errorf("only the pattern shift has an offset").Remedy("add pattern: shift, or leave the offset out")
	}
	st.stream.Message, st.traffic.Messages = st.message, st.stream.Count
	if st.group != nil {
		return st.checkGroup(s, at)
	}
	st.stream.FanIn = (len(st.traffic.From) + len(st.traffic.To) - 1) / len(st.traffic.To)
	s.NeedMemory(cmp.Or(at.Get("pattern"), at), st.traffic.Flows()*int64(st.qps)*st.stream.FlowSize())
	return cmp.Or(
		needAdapters(s, cmp.Or(at.Get("from"), at), st.traffic.From...), needAdapters(s, cmp.Or(at.Get("to"), at), st.traffic.To...),
		blameConflict(at, st.message.Check()), blameConflict(at, st.traffic.Check()))
}

func (st *streamStep) Start(t *Task) {
	if st.group != nil {
		st.sendToGroup(t)
		return
	}
	pairs := func(yield func(portPair) bool) {
		for from, plan := range st.traffic.Plans(t.Rand()) {
			for _, i := range plan.To {
				if !yield(portPair{from, st.traffic.To[i]}) {
					return
				}
			}
		}
	}
	st.lane.withPaths(t, pairs, func(paths pathFinder) {
		if st.message.Transport == wire.UD {
			for pair := range pairs {
				if !st.fitDatagrams(t, pair, paths(pair).MTU) {
					return
				}
			}
			st.stream.Size = st.message.Size
		}
		st.send(t, paths)
	})
}

// send connects every source before any posts, so that a step which cannot start sends nothing.
func (st *streamStep) send(t *Task, paths pathFinder) {
	st.sinks = make([]*workload.Sink, len(st.traffic.To))
	var choices []func(int64) int
	for from, plan := range st.traffic.Plans(t.Rand()) {
		source := st.connect(t, from, plan, paths)
		if source == nil {
			return
		}
		st.sources, choices = append(st.sources, source), append(choices, plan.Rotating(st.qps))
	}
	for i, source := range st.sources {
		source.Start(choices[i])
	}
}

// connect returns a source with the flows of its plan, or nil if the step has failed.
func (st *streamStep) connect(t *Task, from topo.Endpoint, plan workload.Plan, paths pathFinder) *workload.Source {
	sender, ok := st.sender(t, from)
	if !ok {
		return nil
	}
	source := st.stream.NewSource(sender)
	for _, i := range plan.To {
		to := st.traffic.To[i]
		if st.sinks[i] == nil {
			end, ok := verbsEnd(t, to, t.Tally(to.Node))
			if !ok {
				return nil
			}
			st.sinks[i] = st.stream.NewSink(end)
		}
		flow := workload.Flow{Path: paths(portPair{from, to}), PKeyIndex: st.receiverIndex(t, sender, from, to), Buffers: plan.Burst}
		for range st.qps {
			if err := source.Connect(st.sinks[i], flow); err != nil {
				t.Fail("%v", err)
				return nil
			}
			flow.LIDOffset++
		}
	}
	return source
}

func (st *streamStep) Report(t *Task) {
	var delivered workload.Delivered
	var retransmits uint64
	for _, source := range st.sources {
		delivered.Add(source.Delivered)
		retransmits += source.Retransmits()
	}
	for _, tally := range st.tallies {
		delivered.Add(tally.Delivered)
	}
	for _, sink := range st.sinks {
		if sink != nil {
			delivered.Add(sink.Delivered)
		}
	}
	began, ended := st.reportConnecting(t)
	// A source of UD or UC is done before its last message arrives.
	bytes, over := delivered.Messages*int64(st.message.Size), max(ended, delivered.Latest).Sub(began)
	t.undelivered = st.message.Transport != wire.RC && len(st.sources) > 0 && delivered.Messages == 0
	t.Set(streamMessages, delivered.Messages)
	t.Set(Bytes, bytes)
	t.SetRate(Throughput, 8*bytes, over)
	t.SetRate(messageRate, delivered.Messages, over)
	t.Set(Retransmits, int64(retransmits))
}
