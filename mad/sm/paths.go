package sm

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

const (
	gidSize = len(wire.GID{})
	// maxMultiPathBytes is the size of a MultiPathRecord with as many GIDs as its counts can say.
	maxMultiPathBytes = int64(24 + 2*math.MaxUint8*gidSize)
)

// A pathSearch looks for the paths that meet a query's terms.
type pathSearch struct {
	*query
	asked   attr.PathRecord
	fixed   uint64 // The components of a PathRecord that the query fixes.
	manager *Manager
}

func (s *pathSearch) fixes(components uint64) bool { return s.fixed&components == components }

func findPaths(a *administrator, q *query) wire.MADStatus {
	s := &pathSearch{query: q, fixed: q.components, manager: a.Manager}
	attr.DecodeRecord(&s.asked, q.data)
	sources, sourceKnown := s.ends(attr.PathSGID, s.asked.SGID, attr.PathSLID, s.asked.SLID)
	targets, targetKnown := s.ends(attr.PathDGID, s.asked.DGID, attr.PathDLID, s.asked.DLID)
	if !sourceKnown || !targetKnown {
		return wire.StatusInvalidGID
	}
	most := math.MaxInt
	if q.mad.Method() == wire.MethodGet {
		most = 1
	} else if s.fixes(attr.PathNumbPath) && s.asked.NumbPath > 0 {
		most = int(s.asked.NumbPath)
	}
	sources, targets = slices.Collect(q.visible(sources)), slices.Collect(q.visible(targets))
	if s.tooMany(sources, targets) {
		return wire.StatusNoResources
	}
	for _, source := range sources {
		for _, target := range targets {
			if q.full() {
				return 0
			}
			for rank, found := 0, q.count; rank < source.count*target.count && q.count-found < most; rank++ {
				s.offerPath(source, target, rank)
			}
		}
	}
	return 0
}

// tooMany reports whether the paths between two sets of members could overfill any table. Such a query is refused before
// the work of looking at each, although its terms might have left few.
func (s *pathSearch) tooMany(sources, targets []*member) bool {
	lids := func(members []*member) (count int64) {
		for _, m := range members {
			count += int64(m.count)
		}
		return count
	}
	return lids(sources)*lids(targets) > int64(maxTableBytes/s.asked.Size())
}

// ends returns the members that one end of the paths may be, and false if the query names a GID that nobody has.
func (s *pathSearch) ends(byGID uint64, gid wire.GID, byLID uint64, lid wire.LID) ([]*member, bool) {
	if !s.fixes(byGID) {
		return s.atLID(byLID, lid), true
	}
	m := s.withGID(gid)
	return []*member{m}, m != nil
}

// findMultiPaths takes the best path of every pair before the second best of any, so that NumbPath leaves out as few as it can.
func findMultiPaths(a *administrator, q *query) wire.MADStatus {
	var asked attr.MultiPathRecord
	if len(q.data) < asked.Size() {
		return wire.StatusRequestInvalid
	}
	attr.DecodeRecord(&asked, q.data)
	const counts = attr.MultiPathSGIDCount | attr.MultiPathDGIDCount
	gids, total := q.data[asked.Size():], int(asked.SGIDCount)+int(asked.DGIDCount)
	switch {
	case q.components&counts != counts:
		return wire.StatusInsufficientComponents
	case asked.SGIDCount == 0 || asked.DGIDCount == 0 || len(gids) < total*gidSize:
		return wire.StatusRequestInvalid
	}
	ends, mostLIDs := make([]*member, total), 0
	for i := range ends {
		if ends[i] = q.withGID(wire.GID(gids[i*gidSize:])); ends[i] == nil {
			return wire.StatusInvalidGID
		}
		mostLIDs = max(mostLIDs, ends[i].count)
	}
	s := &pathSearch{query: q, fixed: attr.PathComponents(q.components), manager: a.Manager}
	s.asked = attr.PathRecord{PathTerms: asked.PathTerms, ServiceID: asked.ServiceID}
	if s.tooMany(ends[:asked.SGIDCount], ends[asked.SGIDCount:]) {
		return wire.StatusNoResources
	}
	for rank := range mostLIDs * mostLIDs {
		for source := range q.visible(ends[:asked.SGIDCount]) {
			for target := range q.visible(ends[asked.SGIDCount:]) {
				if s.fixes(attr.PathNumbPath) && asked.NumbPath > 0 && q.count == int(asked.NumbPath) {
					return 0
				}
				if rank < source.count*target.count {
					s.offerPath(source, target, rank)
				}
			}
		}
	}
	return 0
}

// offerPath adds the path between one pair of the LIDs of two members, if it meets the terms. The pairs of lowest rank have no
// LID in common, and so share the fewest cables.
func (s *pathSearch) offerPath(source, target *member, rank int) {
	fewer := min(source.count, target.count)
	near, far := rank%fewer, (rank%fewer+rank/fewer)%max(source.count, target.count)
	if source.count > target.count {
		near, far = far, near
	}
	r := attr.PathRecord{
		SGID: source.gid(), DGID: target.gid(), SLID: source.base + wire.LID(near), DLID: target.base + wire.LID(far),
		Preference: uint8(min(rank/fewer, math.MaxUint8)),
	}
	if s.fixes(attr.PathSLID) && r.SLID != s.asked.SLID || s.fixes(attr.PathDLID) && r.DLID != s.asked.DLID {
		return
	}
	if s.fixes(attr.PathServiceID) {
		r.ServiceID = s.asked.ServiceID
	}
	if s.chooseKey(&r, source, target) && s.chooseSL(&r) && s.measure(&r, source, target) && s.narrow(&r.PathTerms) {
		s.offer(&r)
	}
}

// chooseKey finds a partition in which the two can talk. If the query names none, it takes the one that OpenSM would, which
// leaves the default partition for last.
func (s *pathSearch) chooseKey(r *attr.PathRecord, source, target *member) bool {
	for _, key := range source.keys {
		switch {
		case !canTalkTo(target, key):
		case s.fixes(attr.PathPKey):
			if key.Partition() == s.asked.PKey.Partition() {
				r.PKey = s.asked.PKey
			}
		case r.PKey == 0 || attr.OpenSMOrder(key) < attr.OpenSMOrder(r.PKey):
			r.PKey = key
		}
	}
	return r.PKey != 0
}

func (s *pathSearch) chooseSL(r *attr.PathRecord) bool {
	if s.fixes(attr.PathSL) {
		r.SL = s.asked.SL
	} else if s.manager.hasQoS() {
		r.SL = s.plan.PartitionSL(r.PKey)
	}
	return s.plan.SLToVL()[r.SL] != wire.VL15
}

// measure follows the forwarding tables, and notes the narrowest link on the way.
func (s *pathSearch) measure(r *attr.PathRecord, source, target *member) bool {
	exits, arrives := s.plan.Path(source.at, r.DLID)
	if !arrives {
		return false
	}
	r.Reversible = true // Tables are planned for a connected fabric, in which every port reaches every other.
	r.MTUSelector, r.RateSelector, r.LifeSelector = attr.Exactly, attr.Exactly, attr.Exactly
	r.MTU = min(source.info.MTUCap, target.info.MTUCap)
	megabits := math.MaxInt
	if len(exits) == 0 {
		megabits = attr.NominalMegabits(source.info.Rate())
	} else {
		r.Life = s.manager.config.SubnetTimeout
	}
	for _, exit := range exits {
		info := &s.portAt(exit).info
		r.MTU, megabits = min(r.MTU, cmp.Or(info.NeighborMTU, info.MTUCap)), min(megabits, attr.NominalMegabits(info.Rate()))
	}
	r.Rate = attr.PathRateAtMost(max(megabits, slowestRate))
	return true
}

// slowestRate is that of 1xSDR, in Mb/s.
const slowestRate = 2500

// narrow lowers a path's terms to those that the query asks for, and reports whether it meets them.
func (s *pathSearch) narrow(t *attr.PathTerms) bool {
	asked := &s.asked.PathTerms
	if s.fixes(attr.PathRawTraffic) && asked.RawTraffic {
		return false
	}
	if s.fixes(attr.PathMTUAndSelector) {
		if t.MTU = wire.MTU(choose(int(t.MTU), asked.MTUSelector, int(asked.MTU))); !t.MTU.Valid() {
			return false
		}
	}
	if s.fixes(attr.PathRateAndSelector) {
		if asked.RateSelector == attr.Exactly && asked.Rate != t.Rate { // As in OpenSM, a faster path will not do.
			return false
		}
		if t.Rate = attr.PathRateAtMost(choose(t.Rate.Megabits(), asked.RateSelector, asked.Rate.Megabits())); t.Rate == 0 {
			return false
		}
	}
	if s.fixes(attr.PathLifeAndSelector) {
		life := choose(int(t.Life), asked.LifeSelector, int(asked.Life))
		t.Life = wire.TimeCode(life)
		return life >= 0
	}
	return true
}

// choose returns the highest value up to most that compares with asked as the selector says, or -1.
func choose(most int, selector attr.Selector, asked int) int {
	switch {
	case selector == attr.Best, selector == attr.GreaterThan && most > asked:
		return most
	case selector == attr.LessThan:
		return min(most, asked-1)
	case selector == attr.Exactly && most >= asked:
		return asked
	}
	return -1
}
