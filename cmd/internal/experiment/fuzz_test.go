package experiment_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

// FuzzShard holds a shard that is read to its text, and to one run among any N in a row.
func FuzzShard(f *testing.F) {
	for _, text := range []string{"2/8", "1/1", "0/3", "100000/100000", "01/10", "1/2/3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shard, err := experiment.ParseShard(text)
		if err != nil {
			return
		}
		require.Equal(t, text, fmt.Sprintf("%d/%d", shard.Index, shard.Count))
		var held []int
		for run := range shard.Count {
			if shard.Holds(run) {
				held = append(held, run)
			}
		}
		require.Equal(t, []int{shard.Index - 1}, held)
	})
}

// FuzzThreshold holds a threshold to its percentage: of a cost that doubles, it is exceeded if and only if that is below 100.
func FuzzThreshold(f *testing.F) {
	for _, text := range []string{"duration=5%", "bulk.*=100%", "d?ration=99.999999%", "[=1%", "*=0", "a=b=1e2%", "duration=-1%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		threshold, err := experiment.ParseThreshold(text)
		if err != nil {
			return
		}
		exceeded, err := threshold.Apply(experiment.Compare(runsOf("1B", "duration", 1), runsOf("1B", "duration", 2)))
		if err != nil {
			require.ErrorContains(t, err, "has no metric")
			return
		}
		number := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text[strings.LastIndex(text, "=")+1:]), "%"))
		require.Equal(t, must(strconv.ParseFloat(number, 64)) < 100, exceeded == 1)
	})
}

// FuzzFirstDifference holds the reading of two traces in step to a comparison of them whole.
func FuzzFirstDifference(f *testing.F) {
	f.Add("# one\na\nb\n", "a\r\n\n# two\nb")
	f.Add("a\nb\nc\nd\ne\nf", "a\nb\nc\nd\ne")
	events := func(trace string) (lines []string) {
		for line := range strings.SplitSeq(trace, "\n") {
			if line = strings.TrimSuffix(line, "\r"); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		return lines
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		parting := must(experiment.FirstDifference(strings.NewReader(a), strings.NewReader(b)))
		require.Equal(t, slices.Equal(events(a), events(b)), parting == nil)
		if parting != nil && len(parting.A) > 0 {
			require.Equal(t, parting.A[0], strings.TrimSuffix(strings.Split(a, "\n")[parting.Line-1], "\r"))
		}
	})
}
