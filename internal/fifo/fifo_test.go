package fifo

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestQueueBehavesAsASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue[int]
		var want []int
		for n, action := range rapid.SliceOfN(rapid.IntRange(0, 9), 0, 200).Draw(t, "actions") {
			switch {
			case action < 6:
				*q.Push(), want = n, append(want, n)
			case len(want) == 0:
			case action < 9:
				require.Equal(t, want[0], *q.Pop())
				want = want[1:]
			default:
				want = want[:len(want)-1]
				q.Truncate(len(want))
			}
			require.Equal(t, len(want), q.Len())
			for i := range want {
				require.Equal(t, want[i], *q.At(i))
			}
		}
	})
}
