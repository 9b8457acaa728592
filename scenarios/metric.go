package scenarios

import (
	"math"
	"strconv"

	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/scenarios/internal/unit"
)

// MetricUnit returns the unit that results give a step's metric in: "s", "B", "b/s", "/s", or "" for a count.
// It reports false if no kind of step has such a metric.
func MetricUnit(name string) (string, bool) {
	if u := metricUnit(name); u != nil {
		return u.Symbol(), true
	}
	return "", false
}

// FormatMetric writes the value of a step's metric as a scenario would, with times and rates rounded to four figures.
func FormatMetric(name string, value float64) string {
	u := metricUnit(name)
	if u == nil || u == unit.Count && value != math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return u.Round(u.FromBase(value))
}

func metricUnit(name string) *unit.Unit {
	for _, kind := range steps.Kinds() {
		for _, m := range kind.AllMetrics() {
			if m.Name == name {
				return m.Unit
			}
		}
	}
	return nil
}
