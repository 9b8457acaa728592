package scenarios

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"

	"github.com/ibfab/ibfab/scenarios/internal/expect"
	"github.com/ibfab/ibfab/sim/unit"
)

// versus is a run's side of the expectations that compare points, by their numbers. It travels in [Result.Versus], since
// the other point may be run on another machine. Stored shards hold it, so this form must stay readable.
// A value counts its unit's smallest steps, and is nil without samples.
type versus struct {
	// Baselines are the values that other points are compared with.
	Baselines   map[int]*int64     `json:"baselines,omitempty"`
	Comparisons map[int]comparison `json:"comparisons,omitempty"`
}

// comparison is an expectation that waits for the point that differs in some variables.
type comparison struct {
	Vars  Vars   `json:"vars"`
	Value *int64 `json:"value"`
	Unit  string `json:"unit"`
	// Is is the range of percentages as the scenario gives it.
	Is string `json:"is"`
	// Replay is the command that runs both points.
	Replay string `json:"replay"`
}

func newVersus() versus {
	return versus{Baselines: map[int]*int64{}, Comparisons: map[int]comparison{}}
}

func (v versus) encode() json.RawMessage {
	if len(v.Baselines)+len(v.Comparisons) == 0 {
		return nil
	}
	text, _ := json.Marshal(v) // It holds only texts and integers.
	return text
}

func (r *Result) decodeVersus() (v versus, err error) {
	if r != nil && r.Versus != nil {
		err = json.Unmarshal(r.Versus, &v)
	}
	return v, err
}

// compareWith judges each of the run's comparisons whose other point is among some.
func (r *Result) compareWith(points map[pointKey]*Result) {
	own, err := r.decodeVersus()
	for i := range r.Expectations {
		v := &r.Expectations[i]
		c, compares := own.Comparisons[v.Number]
		if err != nil || !compares {
			if v.lacksBaseline() {
				v.failAsDamaged()
			}
			continue
		}
		other, err := points[r.keyAt(c.Vars)].decodeVersus()
		if baseline, measured := other.Baselines[v.Number]; err != nil {
			v.failAsDamaged()
		} else if measured {
			c.judge(v, baseline)
		}
		if !v.Passed { // Alone, the run would skip this one.
			r.Replay = c.Replay
		}
	}
}

// failAsDamaged keeps a comparison that cannot be made from passing as a skipped one.
func (v *Verdict) failAsDamaged() {
	v.Passed, v.Skipped, v.Seen = false, false, `a result's "versus" field is damaged; run it again`
}

func (c comparison) judge(v *Verdict, baseline *int64) {
	u, known := unit.BySymbol(c.Unit)
	is, err := unit.Ratio.ParseRange(c.Is)
	if !known || err != nil {
		v.failAsDamaged()
		return
	}
	v.Passed, v.Skipped = false, false
	switch {
	case c.Value == nil:
		v.Seen = expect.SeenNothing
	case baseline == nil:
		v.Seen = fmt.Sprintf("%s, and no samples at %v", u.Round(*c.Value), c.Vars)
	case *baseline == 0:
		v.Seen = fmt.Sprintf("%s, which is no percentage of the %s at %v", u.Round(*c.Value), u.Round(0), c.Vars)
	default:
		low, high := ratio(*c.Value, *baseline)
		v.Passed = is.Contains(low) && is.Contains(high)
		v.Seen = fmt.Sprintf("%s (%s against %s)", unit.Ratio.Round(low), u.Round(*c.Value), u.Round(*baseline))
	}
}

// ratio returns value over baseline as a [unit.Ratio], rounded down and up.
func ratio(value, baseline int64) (low, high int64) {
	scaled := new(big.Int).Mul(big.NewInt(value), big.NewInt(unit.WholeRatio))
	quotient, rest := scaled.DivMod(scaled, big.NewInt(baseline), new(big.Int))
	if quotient.BitLen() > 62 {
		return math.MaxInt64, math.MaxInt64
	}
	return quotient.Int64(), quotient.Int64() + int64(rest.Sign())
}
