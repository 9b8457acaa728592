package steps

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/group"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

func init() {
	metrics := slices.Concat([]*Metric{madResponses, madRefusals, Timeouts}, Latency)
	Register(Kind{
		Name: "join", Help: "Has ports join [multicast groups](multicast.md), and stay in them as IPoIB does. A group that does not exist is created.",
		Metrics: metrics, New: func() Step { return &joinStep{method: wire.MethodSet} },
	})
	Register(Kind{
		Name: "leave", Help: "Has ports leave multicast groups.",
		Metrics: metrics, New: func() Step { return &joinStep{method: wire.MethodDelete} },
	})
	memberMetric("rejoins", "Joins that the node sent by itself, after a failed one or an event at its port.", func(s group.Stats) int64 { return s.Rejoins })
	memberMetric("rejoins_failed", "Those of them that were refused or not answered.", func(s group.Stats) int64 { return s.Failed })
}

func memberMetric(name, help string, read func(group.Stats) int64) {
	RegisterNodeMetric(NodeMetric{Metric: Metric{Name: name, Unit: unit.Count, Help: help}, Node: func(r *Run, node *topo.Node) (sum int64) {
		for _, member := range groupsOf(r).members[node.Index()] {
			sum += read(member.Stats())
		}
		return sum
	}})
}

var joinStates = map[string]attr.JoinState{
	"full": attr.FullMember, "non_member": attr.NonMember, "send_only": attr.SendOnlyNonMember, "send_only_full": attr.SendOnlyFullMember,
}

// joinStep is the steps join and leave.
type joinStep struct {
	method wire.Method
	from   []topo.Endpoint
	groups []Group
	state  attr.JoinState
	pacing Pacing
	lane   Lane
	rate   attr.PathRate
	qKey   *wire.QKey

	refusals []refusal // In step with from: the first of each.
}

type refusal struct {
	mgid   wire.GID
	status wire.MADStatus
}

func (j *joinStep) Keys(s *Setup) spec.Keys {
	keys := spec.Keys{
		spec.NewKey("from", &j.from, s.Ports(), "The ports, which all ask at once.").Required(),
		spec.NewKey("group", &j.groups, spec.OneOrMany(GroupType), "The groups, which each port asks for in turn. `broadcast` is IPoIB's group of the step's partition.").Required(),
		spec.NewKey("state", &j.state, spec.Word("join state", joinStates), "The kind of membership.").Default("full"),
	}
	sl, partition := j.lane.Keys(s)[0], j.lane.Keys(s)[1:]
	if j.method == wire.MethodSet {
		const usual = "the group's, or for a new one the broadcast group's"
		rate := spec.Then(LinkRate, func(link wire.LinkRate) (attr.PathRate, error) { return attr.PathRateOf(link), nil })
		keys = append(keys,
			spec.NewKey("mtu", &j.lane.mtu, spec.Then(spec.Quantity(unit.Size, 0, hca.MaxMessage), wire.MTUOf), "The MTU that the group must have.").Usually(usual),
			spec.NewKey("rate", &j.rate, rate, "The rate that it must have.").Usually("likewise"),
			spec.NewKey("qkey", &j.qKey, spec.Optional(spec.Number[wire.QKey](0, math.MaxUint32)), "The Q_Key that it must have.").Usually("likewise"),
			sl.Usually("likewise"))
	}
	return slices.Concat(keys, j.pacing.Keys(), partition)
}

func (j *joinStep) Check(s *Setup, at *spec.Value) error {
	j.pacing.NeedMemory(s, at, len(j.groups))
	if s.BringUp.Name == noBringUp {
		return s.NeedManager(at)
	}
	return nil
}

// request returns what a port asks of the SA. As IPoIB does, it asks for the broadcast group on any terms, and for another group
// with all that is needed to create it.
func (j *joinStep) request(t *Task, from topo.Endpoint, g Group) (r group.Request, ok bool) {
	mgid, partition, ok := g.resolve(t, &j.lane, from)
	r.Components = attr.MemberToJoin | attr.MemberPKey
	if broadcast := wire.BroadcastMGID(partition); ok && j.method == wire.MethodSet && mgid != broadcast {
		model, exists := groupsOf(t.Run).record(mgid)
		if !exists {
			model, exists = groupsOf(t.Run).record(broadcast)
		}
		if !exists {
			model = route.UsualGroup(partition)
		}
		r.Components = attr.MemberToCreate | attr.MemberMTUAndSelector | attr.MemberRateAndSelector | attr.MemberHopLimit
		r.QKey, r.MTU, r.Rate, r.SL = model.QKey, model.MTU, model.Rate, model.SL
		r.TrafficClass, r.FlowLabel, r.HopLimit = model.TrafficClass, model.FlowLabel, model.HopLimit
	}
	r.MGID, r.Scope, r.PKey, r.JoinState = mgid, mgid.Scope(), partition|wire.FullMember, j.state
	r.MTUSelector, r.RateSelector = attr.Exactly, attr.Exactly
	if j.lane.mtu != 0 {
		r.MTU, r.Components = j.lane.mtu, r.Components|attr.MemberMTUAndSelector
	}
	if j.rate != 0 {
		r.Rate, r.Components = j.rate, r.Components|attr.MemberRateAndSelector
	}
	if j.qKey != nil {
		r.QKey, r.Components = *j.qKey, r.Components|attr.MemberQKey
	}
	if j.lane.sl != nil {
		r.SL, r.Components = *j.lane.sl, r.Components|attr.MemberSL
	}
	return r, ok
}

func (j *joinStep) Start(t *Task) {
	requests := make([][]group.Request, len(j.from))
	for i, from := range j.from {
		if _, ok := LIDOf(t, from); !ok {
			return
		}
		for _, g := range j.groups {
			r, ok := j.request(t, from, g)
			if !ok {
				return
			}
			requests[i] = append(requests[i], r)
		}
	}
	if j.refusals = make([]refusal, len(j.from)); !t.Setup.BringUp.Manages {
		j.changeAtOnce(t, requests)
		return
	}
	for i := range j.from {
		j.askSA(t, i, requests[i])
	}
	awaitTrees(t)
}

// changeAtOnce makes the requests under instant bring-up.
func (j *joinStep) changeAtOnce(t *Task, requests [][]group.Request) {
	t.Bed.ChangeGroups(func(ask func(topo.Endpoint, wire.Method, group.Request) (attr.MCMemberRecord, wire.MADStatus)) {
		for i, from := range j.from {
			part, count := t.Tally(from.Node), int64(j.pacing.count)
			for _, r := range requests[i] {
				record, status := ask(from, j.method, r)
				part.Sample(0)
				part.Add(madResponses, count)
				if status != 0 {
					part.Add(madRefusals, count)
					j.noteRefusal(i, r.MGID, status)
					continue
				}
				if j.method == wire.MethodDelete {
					part.Add(madRefusals, count-1) // A port can leave only once.
					left := record.JoinState       // The answer to a leave does not describe the group.
					record, _ = groupsOf(t.Run).record(r.MGID)
					record.MGID, record.JoinState = r.MGID, left
				}
				groupsOf(t.Run).note(from, record)
			}
		}
	})
}

func (j *joinStep) askSA(t *Task, source int, requests []group.Request) {
	member := groupsOf(t.Run).member(j.from[source])
	send := member.Join
	if j.method == wire.MethodDelete {
		send = member.Leave
	}
	j.pacing.Ask(t, j.from[source], Questions{
		Class: wire.ClassSA, Count: len(requests),
		Ask: func(a *mad.Agent, question int, tid wire.TID, o mad.SendOptions) (*mad.Send, error) {
			return send(requests[question], group.Channel{Agent: a, TID: tid, Options: o})
		},
		Answered: func(p *Part, r mad.Received) {
			countMADResponse(p, r)
			member.Receive(r)
			j.noteRefusal(source, wire.GID(r.MAD.SAData()), r.MAD.Status())
		},
	})
}

// member returns the member of a port, whose changes the director is told of.
func (k *knownGroups) member(port topo.Endpoint) *group.Member {
	member := k.run.Bed.Member(port)
	if member.OnChange == nil {
		node := k.run.Engine().Node(sim.NodeID(port.Node))
		member.OnChange = func(record attr.MCMemberRecord) { node.RequestStop(sim.StopNotice, func() { k.note(port, record) }) }
		k.members[port.Node] = append(k.members[port.Node], member)
	}
	return member
}

func (j *joinStep) noteRefusal(source int, mgid wire.GID, status wire.MADStatus) {
	if j.refusals[source].status == 0 {
		j.refusals[source] = refusal{mgid, status}
	}
}

// Report explains the first refusal, since the SA gives only a status.
func (j *joinStep) Report(t *Task) {
	i := slices.IndexFunc(j.refusals, func(r refusal) bool { return r.status != 0 })
	if i < 0 {
		return
	}
	first := j.refusals[i]
	cause := j.explain(first.status)
	if record, known := groupsOf(t.Run).record(first.mgid); known && j.method == wire.MethodSet && first.status == wire.StatusRequestInvalid {
		port, _ := t.Bed.GroupPort(t.Setup.Topology.PortGUID(j.from[i]))
		cause = cmp.Or(port.Unfit(&record), cause)
	}
	t.Setup.Warn(fmt.Errorf("step %s: the SA does not let %v %s the group %v (status %#04x): %s",
		t.ID, t.Setup.Topology.Node(j.from[i].Node), t.Kind.Name, first.mgid, uint16(first.status), cause))
}

func (j *joinStep) explain(status wire.MADStatus) string {
	switch {
	case status == wire.StatusNoResources:
		return "the switches hold no more groups; leave some first"
	case status == wire.StatusInsufficientComponents:
		return "the partition has no broadcast group; give it the flag ipoib"
	case status == wire.StatusRequestInvalid && j.method == wire.MethodDelete:
		return "the port is no member in that state"
	case status == wire.StatusRequestInvalid && !j.state.IsFull():
		return "only a full member can create a group; if it exists, check the step's keys against it"
	case status == wire.StatusRequestInvalid:
		return "check the MGID, and the step's partition, mtu, rate, qkey and sl against the group and the port"
	}
	return describeSAStatus(status)
}
