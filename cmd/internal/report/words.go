package report

import (
	"fmt"
	"strconv"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim/unit"
)

// Percent writes a fraction as a percentage, to one decimal.
func Percent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// SignedPercent is [Percent] for a difference, which always has a sign.
func SignedPercent(fraction float64) string { return fmt.Sprintf("%+.1f%%", 100*fraction) }

// Metric writes the value of a step's metric as a scenario would, with times and rates rounded to four figures.
func Metric(name string, value float64) string {
	u, _ := unit.BySymbol(scenarios.Metric{Name: name}.Unit())
	if u == unit.Count {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return u.Round(u.FromBase(value))
}
