package expect

import (
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// Coverage finds the expectations that no point of a sweep would judge.
type Coverage struct {
	sources []*spec.Value
	judged  []bool
}

// Add notes the expectations of one point.
func (c *Coverage) Add(expectations []*Expectation) {
	for i, e := range expectations {
		if i == len(c.sources) {
			c.sources, c.judged = append(c.sources, e.Source), append(c.judged, false)
		}
		c.judged[i] = c.judged[i] || e.Applies
	}
}

// Check returns an error for the first expectation that applies at none of the points.
func (c *Coverage) Check() error {
	if i := slices.Index(c.judged, false); i >= 0 {
		return c.sources[i].Errorf("this would compare a point only with itself").Remedy(`give "versus" another value than "where"`)
	}
	return nil
}
