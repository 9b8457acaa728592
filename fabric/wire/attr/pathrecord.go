package attr

import "github.com/ibfab/ibfab/fabric/wire"

// PathRate is the SA's code for a nominal rate, which counts the signal up to FDR and the data from EDR.
type PathRate uint8

// pathRates holds the rates in Mb/s, by code.
var pathRates = [...]int{
	2: 2500, 3: 10_000, 4: 30_000, 5: 5000, 6: 20_000, 7: 40_000, 8: 60_000, 9: 80_000, 10: 120_000,
	11: 14_000, 12: 56_000, 13: 112_000, 14: 168_000, 15: 25_000, 16: 100_000, 17: 200_000, 18: 300_000,
	19: 28_000, 20: 50_000, 21: 400_000, 22: 600_000, 23: 800_000, 24: 1_200_000,
}

var nominalLaneRates = [...]int{
	wire.SDR: 2500, wire.DDR: 5000, wire.QDR: 10_000, wire.FDR10: 10_000, wire.FDR: 14_000, wire.EDR: 25_000, wire.HDR: 50_000, wire.NDR: 100_000, wire.XDR: 200_000,
}

// Megabits returns the rate in Mb/s, or 0 if the code has no meaning.
func (r PathRate) Megabits() int {
	if int(r) < len(pathRates) {
		return pathRates[r]
	}
	return 0
}

// PathRateAtMost returns the code of the fastest rate that is not above so many Mb/s, or 0 if there is none.
func PathRateAtMost(megabits int) (best PathRate) {
	for code, rate := range pathRates {
		if rate <= megabits && rate > best.Megabits() {
			best = PathRate(code)
		}
	}
	return best
}

// NominalMegabits returns the rate by which the SA knows a link, in Mb/s.
func NominalMegabits(r wire.LinkRate) int { return int(r.Width) * nominalLaneRates[r.Speed] }

// Selector says how a path must compare with a value in a query. In an answer it is [Exactly].
type Selector uint8

// The selectors.
const (
	GreaterThan Selector = iota
	LessThan
	Exactly
	Best
)

// Components of a [PathRecord].
const (
	PathServiceID       = 3 << 0
	PathDGID            = 1 << 2
	PathSGID            = 1 << 3
	PathDLID            = 1 << 4
	PathSLID            = 1 << 5
	PathRawTraffic      = 1 << 6
	PathReversible      = 1 << 11
	PathNumbPath        = 1 << 12
	PathPKey            = 1 << 13
	PathSL              = 1 << 15
	PathMTUAndSelector  = 3 << 16
	PathRateAndSelector = 3 << 18
	PathLifeAndSelector = 3 << 20
)

// Components of a [MultiPathRecord]. See also [PathComponents].
const (
	MultiPathNumbPath  = 1 << 6
	MultiPathSGIDCount = 1 << 19
	MultiPathDGIDCount = 1 << 20

	multiPathServiceID   = 1<<16 | 1<<21
	multiPathTermsShift  = 6 // PathTerms start at component 0 of a MultiPathRecord.
	multiPathTermsFields = 16
)

// PathTerms are the properties of a path other than its ends.
type PathTerms struct {
	RawTraffic   bool
	FlowLabel    uint32
	HopLimit     uint8
	TrafficClass uint8
	Reversible   bool
	NumbPath     uint8 // In a query, the most paths to return.
	PKey         wire.PKey
	QoSClass     uint16
	SL           wire.SL
	MTUSelector  Selector
	MTU          wire.MTU
	RateSelector Selector
	Rate         PathRate
	LifeSelector Selector
	Life         wire.TimeCode // The longest that a packet can take.
}

func (t *PathTerms) layout(c *codec) {
	c.flag(&t.RawTraffic)
	c.reserved(3)
	field(c, &t.FlowLabel, 20)
	field(c, &t.HopLimit, 8)
	field(c, &t.TrafficClass, 8)
	c.flag(&t.Reversible)
	field(c, &t.NumbPath, 7)
	field(c, &t.PKey, 16)
	field(c, &t.QoSClass, 12)
	field(c, &t.SL, 4)
	field(c, &t.MTUSelector, 2)
	field(c, &t.MTU, 6)
	field(c, &t.RateSelector, 2)
	field(c, &t.Rate, 6)
	field(c, &t.LifeSelector, 2)
	field(c, &t.Life, 6)
}

// PathRecord describes a path from one end port to another.
type PathRecord struct {
	ServiceID  uint64
	DGID, SGID wire.GID
	DLID, SLID wire.LID
	PathTerms
	Preference uint8 // Lower is better.
}

// Size implements [Record].
func (*PathRecord) Size() int { return 64 }

func (r *PathRecord) layout(c *codec) {
	field(c, &r.ServiceID, 64)
	c.nextComponent() // The ID counts as two.
	c.octets(r.DGID[:])
	c.octets(r.SGID[:])
	field(c, &r.DLID, 16)
	field(c, &r.SLID, 16)
	r.PathTerms.layout(c)
	field(c, &r.Preference, 8)
}

// MultiPathRecord asks for the paths from some ports to some others. On the wire their GIDs follow it, sources first.
type MultiPathRecord struct {
	PathTerms
	ServiceID            uint64
	Independence         uint8
	SGIDCount, DGIDCount uint8
}

// Size implements [Record]. It does not count the GIDs.
func (*MultiPathRecord) Size() int { return 24 }

func (r *MultiPathRecord) layout(c *codec) {
	const lowBits = 56
	high, low := r.ServiceID>>lowBits, r.ServiceID&(1<<lowBits-1)
	r.PathTerms.layout(c)
	field(c, &high, 8)
	field(c, &r.Independence, 2)
	c.reserved(6)
	field(c, &r.SGIDCount, 8)
	field(c, &r.DGIDCount, 8)
	field(c, &low, lowBits)
	r.ServiceID = high<<lowBits | low
}

// PathComponents turns the component mask of a [MultiPathRecord] into that of a [PathRecord] with the same terms.
func PathComponents(multiPath uint64) uint64 {
	components := multiPath & (1<<multiPathTermsFields - 1) << multiPathTermsShift
	if multiPath&multiPathServiceID == multiPathServiceID {
		components |= PathServiceID
	}
	return components
}
