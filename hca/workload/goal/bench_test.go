package goal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/hca/workload/goal"
)

// BenchmarkParse reads a ring of 256 ranks and 1,024 rounds, which has half a million operations.
func BenchmarkParse(b *testing.B) {
	const ranks, rounds = 256, 1024
	var text strings.Builder
	fmt.Fprintf(&text, "num_ranks %d\n", ranks)
	for rank := range ranks {
		fmt.Fprintf(&text, "rank %d {\n", rank)
		for round := range rounds {
			fmt.Fprintf(&text, "r%d: recv 4096b from %d tag %[1]d\n", round, (rank+ranks-1)%ranks)
			fmt.Fprintf(&text, "s%d: send 4096b to %d tag %[1]d\n", round, (rank+1)%ranks)
			if round > 0 {
				fmt.Fprintf(&text, "s%d requires r%d\n", round, round-1)
			}
		}
		text.WriteString("}\n")
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		_, err := goal.Parse("ring.goal", text.String())
		require.NoError(b, err)
	}
}
