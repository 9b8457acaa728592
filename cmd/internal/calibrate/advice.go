package calibrate

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ibfab/ibfab/cmd/internal/perf"
	"github.com/ibfab/ibfab/cmd/internal/perflog"
	"github.com/ibfab/ibfab/fabric/wire"
)

// advice is the further test that would tell the most.
type advice struct {
	command string
	// determines has the node settings that it would add to those that are determined.
	determines []string
	// information is the larger, the more precisely this test and those already run determine the timings.
	information float64
}

// advise tries on the fitted model each test that has not been run over many sizes. It returns nil if there is none.
// The best test is the one that determines the most further settings, and of those the one with the most information.
func (f *fit) advise(ctx context.Context) (best *advice, err error) {
	_, known, err := f.slopes(ctx, f.points)
	if err != nil {
		return nil, err
	}
	already := f.determined(known)
	sizes := []uint32{2, 8, 32, 128, 512, 2048, 8192, 32768, 1 << 20}
	for _, test := range []perf.Test{perf.WriteLatency, perf.WriteBandwidth, perf.SendLatency, perf.ReadLatency, perf.SendBandwidth, perf.ReadBandwidth} {
		if slices.ContainsFunc(f.points, func(p point) bool { return p.run.Test == test && len(p.run.Rows) >= len(sizes) }) {
			continue
		}
		const iterations, moderation = 1000, 100
		run := &perflog.Run{Settings: perflog.Settings{Test: test, Transport: wire.RC, Moderation: moderation}}
		var points []point
		for _, size := range sizes {
			points = append(points, point{run, perflog.Row{Size: size, Iterations: iterations}})
		}
		_, slopes, err := f.slopes(ctx, points)
		if err != nil {
			return nil, err
		}
		for i := range slopes {
			slopes[i] = append(slopes[i], known[i]...)
		}
		a := &advice{command: "ib_" + test.String() + " -a", information: information(slopes)}
		for i, determined := range f.determined(slopes) {
			if determined && !already[i] && !f.fitted[i] {
				a.determines = append(a.determines, f.timings[i].names...)
			}
		}
		if best == nil || cmp.Or(cmp.Compare(len(a.determines), len(best.determines)), cmp.Compare(a.information, best.information)) > 0 {
			best = a
		}
	}
	return best, nil
}

// information returns the log-determinant of Fisher's information about the timings, when each is known beforehand to within its spread.
func information(slopes [][]float64) float64 {
	fisher := mat.NewDense(len(slopes), len(slopes), nil)
	for i := range slopes {
		for j := range slopes {
			fisher.Set(i, j, floats.Dot(slopes[i], slopes[j])/(noise*noise))
		}
		fisher.Set(i, i, fisher.At(i, i)+1)
	}
	logDeterminant, _ := mat.LogDet(fisher)
	return logDeterminant
}
