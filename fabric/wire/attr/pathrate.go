package attr

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// PathRate is the SA's code for a nominal rate, which counts the signal up to FDR and the data from EDR on.
type PathRate uint8

// pathRates holds the nominal rates in Mb/s, by code.
var pathRates = []int{
	2: 2500, 3: 10_000, 4: 30_000, 5: 5000, 6: 20_000, 7: 40_000, 8: 60_000, 9: 80_000, 10: 120_000,
	11: 14_000, 12: 56_000, 13: 112_000, 14: 168_000, 15: 25_000, 16: 100_000, 17: 200_000, 18: 300_000,
	19: 28_000, 20: 50_000, 21: 400_000, 22: 600_000, 23: 800_000, 24: 1_200_000,
}

var nominalLaneRates = [...]int{
	wire.SDR: 2500, wire.DDR: 5000, wire.QDR: 10_000, wire.FDR10: 10_000, wire.FDR: 14_000, wire.EDR: 25_000, wire.HDR: 50_000, wire.NDR: 100_000, wire.XDR: 200_000,
}

// NominalRate returns the rate in Mb/s by which the SA and Linux call a link: that of the signal up to FDR, and of the data from EDR on.
func NominalRate(link wire.LinkRate) int { return int(link.Width) * nominalLaneRates[link.Speed] }

// ratesByData lists the codes by the data that they carry, slowest first. The 120 Gb/s of 12xQDR carry less than the 100 of 4xEDR.
var ratesByData = []PathRate{2, 5, 3, 11, 6, 4, 15, 19, 7, 8, 20, 12, 9, 10, 16, 13, 14, 17, 18, 21, 22, 23, 24}

// Rank returns the code's place among all codes, from 0 for the slowest. It is -1 if the code has no meaning.
func (r PathRate) Rank() int { return slices.Index(ratesByData, r) }

// PathRateOfRank is the inverse of [PathRate.Rank].
func PathRateOfRank(rank int) PathRate { return ratesByData[rank] }

// PathRateOf returns the code of a link's nominal rate, or of the next lower rate that has a code.
func PathRateOf(link wire.LinkRate) PathRate {
	best, nominal := ratesByData[0], NominalRate(link)
	for code, rate := range pathRates {
		if rate <= nominal && rate > pathRates[best] {
			best = PathRate(code)
		}
	}
	return best
}

// namesakes holds for each code the link of the oldest speed that has its nominal rate.
var namesakes = func() []wire.LinkRate {
	links := make([]wire.LinkRate, len(pathRates))
	for speed := wire.XDR; speed >= wire.SDR; speed-- {
		for _, width := range []wire.Width{1, 2, 4, 8, 12} {
			link := wire.LinkRate{Width: width, Speed: speed}
			if code := slices.Index(pathRates, NominalRate(link)); code >= 0 {
				links[code] = link
			}
		}
	}
	return links
}()

// Limit returns the link whose pace a source keeps that has the code as its static rate, and reports whether that is slower than
// the source's own link. It is not for a code without meaning, or for 0, which asks for the own link's rate.
func (r PathRate) Limit(own wire.LinkRate) (pace wire.LinkRate, slower bool) {
	if int(r) >= len(pathRates) || pathRates[r] == 0 || pathRates[r] == NominalRate(own) {
		return own, false
	}
	return namesakes[r], namesakes[r].BitsPerSecond() < own.BitsPerSecond()
}

// KnownTo returns the code, or that of a slower rate if a port is too old to know it. Four codes came with 2x links and HDR.
func (r PathRate) KnownTo(port *PortInfo) PathRate {
	const rate20, rate25, rate28, rate40, rate50, rate300, rate400, rate600 = 6, 15, 19, 7, 20, 18, 21, 22
	switch {
	case r == rate28 && port.Capabilities&CapExtendedSpeeds == 0:
		return rate20
	case r == rate28 && port.Capabilities2&CapWidth2x == 0:
		return rate25
	case r == rate50 && port.Capabilities2&(CapWidth2x|CapHDR) == 0:
		return rate40
	case (r == rate400 || r == rate600) && port.Capabilities2&CapHDR == 0:
		return rate300
	}
	return r
}
