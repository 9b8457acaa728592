package sm

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// A view is the subnet as a sweep configured it. The SA answers from it, and so never sees a fabric that is half explored.
type view struct {
	plan     *route.Plan
	topology *topo.Topology
	nodes    []*node   // By index in the topology.
	members  []*member // In order of LID.
	byGUID   map[wire.GUID]*member
}

// A member is an end port of a view.
type member struct {
	*port
	at    topo.Endpoint
	base  wire.LID
	count int         // Of its LIDs.
	keys  []wire.PKey // The valid ones.
}

// publish shows the SA what this sweep has written.
func (s *sweep) publish() {
	v := &view{plan: s.subnet.planned, topology: s.subnet.topology, byGUID: make(map[wire.GUID]*member, len(s.ends))}
	v.nodes = make([]*node, len(s.reached))
	for _, n := range s.reached {
		v.nodes[n.index] = n
	}
	for _, end := range s.ends {
		at := end.endpoint()
		m := &member{port: end, at: at, base: v.plan.LID(at), count: 1 << v.plan.LMC(at)}
		for _, key := range end.pkeys {
			if key.Valid() {
				m.keys = append(m.keys, key)
			}
		}
		if end.info.State == wire.PortActive && (s.view == nil || s.view.byGUID[end.guid] == nil) {
			end.mustReregister = true
		}
		v.members, v.byGUID[end.guid] = append(v.members, m), m
	}
	slices.SortFunc(v.members, func(a, b *member) int { return cmp.Compare(a.base, b.base) })
	s.view = v
}

// owner returns the member that answers to a LID, or nil. A nil view has none.
func (v *view) owner(lid wire.LID) *member {
	if v == nil {
		return nil
	}
	end, owned := v.plan.Owner(lid)
	if !owned {
		return nil
	}
	return v.memberAt(end)
}

// memberAt returns the member that a port is, or for an outer port of a switch its port 0.
func (v *view) memberAt(at topo.Endpoint) *member { return v.byGUID[v.topology.PortGUID(at)] }

func (v *view) portAt(at topo.Endpoint) *port { return &v.nodes[at.Node].ports[at.Port] }

// withGID returns the member that has a GID, or nil. As in OpenSM, any link-local prefix will do.
func (v *view) withGID(gid wire.GID) *member {
	const linkLocalBits = 10
	if gid.Prefix()>>(64-linkLocalBits) != wire.DefaultGIDPrefix>>(64-linkLocalBits) {
		return nil
	}
	return v.byGUID[gid.GUID()]
}

// ownPorts returns the ports that go by a member's LID: itself, and all others of a switch.
func (m *member) ownPorts() []port {
	if m.node.isSwitch() {
		return m.node.ports
	}
	return m.node.ports[m.number:][:1]
}

// canTalkTo reports whether the other member holds a key that matches key.
func canTalkTo(other *member, key wire.PKey) bool {
	return slices.ContainsFunc(other.keys, key.Matches)
}

// sees reports whether the SA may tell m of the other member.
func (m *member) sees(other *member) bool {
	return m == other || slices.ContainsFunc(m.keys, func(key wire.PKey) bool { return canTalkTo(other, key) })
}
