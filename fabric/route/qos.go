package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// checkLanes refuses what no port's tables could hold.
func checkLanes(slToVL wire.SLToVL, arbitration wire.VLArbitration) error {
	if vl := slices.Max(slToVL[:]); vl > wire.VL15 {
		return refuse("an SL is mapped to VL %d", vl).Remedy("use 0 to 14, or 15 to discard it")
	}
	for _, table := range [][]wire.VLWeight{arbitration.High, arbitration.Low} {
		if len(table) > wire.MaxArbitrationEntries {
			return refuse("an arbitration table has %d entries", len(table)).Remedy("give it at most %d", wire.MaxArbitrationEntries)
		}
		for _, entry := range table {
			if entry.VL >= wire.VL15 {
				return refuse("an arbitration table has a turn for VL %d", entry.VL).Remedy("use 0 to 14")
			}
		}
	}
	return nil
}
