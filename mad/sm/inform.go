package sm

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

const (
	maxSubscriptions = 64 // Of one port.
	reportRetries    = 3
)

// A subscription has notices sent to a port as Reports.
type subscription struct {
	subscriber wire.GUID
	to         mad.Address
	info       attr.InformInfo
}

// subscribe begins or ends a subscription. To ask for one twice is no error, since the first response may have been lost.
func (a *administrator) subscribe(r *request, requester *member) {
	var asked attr.InformInfo
	attr.DecodeRecord(&asked, r.data)
	s := &subscription{subscriber: requester.guid, to: r.from, info: asked}
	s.info.Subscribe, s.info.QP = 1, r.from.QP
	own, same := 0, -1
	for i, other := range a.subscriptions {
		if other.subscriber == s.subscriber {
			if own++; other.sameNotices(s) {
				same = i
			}
		}
	}
	switch {
	case asked.Subscribe > 1 || asked.Generic > 1 || asked.Subscribe == 0 && same < 0:
		a.refuse(r, wire.StatusRequestInvalid)
		return
	case asked.Subscribe == 0:
		a.subscriptions = slices.Delete(a.subscriptions, same, same+1)
	case same >= 0:
		a.subscriptions[same] = s
	case own == maxSubscriptions:
		a.refuse(r, wire.StatusNoResources)
		return
	default:
		a.subscriptions = append(a.subscriptions, s)
	}
	response := responseTo(r)
	attr.EncodeRecord(&asked, response.SAData())
	a.respond(r, &response)
}

func (s *subscription) sameNotices(other *subscription) bool {
	info := other.info
	info.RespTime = s.info.RespTime
	return info == s.info
}

// wants reports whether a notice about a member is among those subscribed to.
func (s *subscription) wants(n *attr.Notice, about *member) bool {
	info := &s.info
	if info.GID != (wire.GID{}) {
		if info.GID != about.gid() {
			return false
		}
	} else if info.FirstLID != attr.AnyLID && (about.base+wire.LID(about.count) <= info.FirstLID || about.base > max(info.FirstLID, info.LastLID)) {
		return false
	}
	return n.Generic == (info.Generic == 1) &&
		(info.Type == attr.AnyNoticeType || info.Type == uint16(n.Type)) &&
		(info.Trap == attr.AnyTrap || info.Trap == n.Trap) &&
		(info.Producer == attr.AnyProducer || info.Producer == n.Producer)
}

// forward reports a notice to the subscribers that want it and may know of the member that it is about.
func (a *administrator) forward(n *attr.Notice, about *member) {
	for _, s := range a.subscriptions {
		subscriber := a.view.byGUID[s.subscriber]
		if subscriber == nil || !s.wants(n, about) || !subscriber.sees(about) {
			continue
		}
		a.lastTID++
		report := wire.NewMAD(wire.MADHeader{
			Class: wire.ClassSA, Method: wire.MethodReport, TID: a.agent.TID(a.lastTID), Attribute: wire.AttrNotice,
		})
		n.Encode(report.SAData())
		patience := max(sim.Duration(s.info.RespTime.Picoseconds()), longestTimeout)
		_, _ = a.agent.Send(&report, mad.SendOptions{To: s.to, Timeout: patience, Retries: reportRetries}) // If refused, it is lost.
	}
}

// announce tells subscribers of the ports that have come and gone, and ends the subscriptions of the latter.
func (s *sweep) announce() {
	a, before := s.sa, s.sa.announced
	if a.announced = s.view; before == nil {
		return
	}
	a.subscriptions = slices.DeleteFunc(a.subscriptions, func(sub *subscription) bool { return s.view.byGUID[sub.subscriber] == nil })
	tell := func(trap uint16, members []*member, except *view) {
		for _, m := range members {
			if except.byGUID[m.guid] == nil {
				notice := attr.Notice{
					Generic: true, Type: attr.NoticeSubnet, Producer: attr.ClassManager, Trap: trap,
					IssuerLID: s.subnet.own.lid(), IssuerGID: s.subnet.own.gid(),
				}
				(&attr.ServiceDetails{GID: m.gid()}).Encode(notice.Details[:])
				a.forward(&notice, m)
			}
		}
	}
	tell(wire.TrapPortOutOfService, before.members, s.view)
	tell(wire.TrapPortInService, s.view.members, before)
}

func findSubscriptions(a *administrator, q *query) wire.MADStatus {
	var asked attr.InformInfoRecord
	attr.DecodeRecord(&asked, q.data)
	q.compare(&asked, q.components)
	counts := make(map[wire.GUID]uint16)
	for _, s := range a.subscriptions {
		if m := q.byGUID[s.subscriber]; m != nil && q.requester.sees(m) {
			q.offer(&attr.InformInfoRecord{Subscriber: m.gid(), Enum: counts[m.guid], Info: s.info})
		}
		counts[s.subscriber]++
	}
	return 0
}
