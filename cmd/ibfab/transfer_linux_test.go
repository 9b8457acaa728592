package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

const largeTransfer, largeTransferSegments = 64 << 20, 310_690

// transferCost runs a scenario in a process of its own, so that loading and peak memory count as a user sees them.
func transferCost(b *testing.B, args ...string) (user time.Duration, peakMB float64) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "ibfab", append([]string{"run"}, args...)...)
	printed, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", printed)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	require.True(b, ok)
	return cmd.ProcessState.UserTime(), float64(usage.Maxrss) * 1024 / 1e6
}

// BenchmarkLargeTransferOnRealFabric takes a topology from ibnetdiscover, where "make bench" has a generated one.
func BenchmarkLargeTransferOnRealFabric(b *testing.B) {
	scenario := testenv.Shared(b, "accept", "transfer", "large-transfer.yaml")
	var total time.Duration
	var peakMB float64
	for b.Loop() {
		user, peak := transferCost(b, scenario)
		total, peakMB = total+user, max(peakMB, peak)
	}
	perRun := total.Seconds() / float64(b.N)
	b.ReportMetric(perRun, "user-s/op")
	b.ReportMetric(largeTransferSegments/perRun/testenv.Yardstick(b), "yardsticks")
	b.ReportMetric(peakMB, "peak-MB")
}

// BenchmarkLargeTransferOnStar reports how much longer the whole takes than a tenth: 10 times, if the cost is linear.
func BenchmarkLargeTransferOnStar(b *testing.B) {
	path := filepath.Join(b.TempDir(), "star.yaml")
	require.NoError(b, os.WriteFile(path, []byte(`
version: 1
description: One transfer.
vars: {size: 0B}
topology: {star: [a, b]}
steps: [{id: bulk, do: rmpp, from: a, to: b, size: $size}]
expect: [{metric: bytes, of: bulk, is: $size}]
`), 0o600))
	var total [2]time.Duration
	for b.Loop() {
		for i, size := range []int{largeTransfer, largeTransfer / 10} {
			user, _ := transferCost(b, path, "--set", fmt.Sprintf("size=%dB", size))
			total[i] += user
		}
	}
	b.ReportMetric(total[0].Seconds()/total[1].Seconds(), "times-a-tenth")
}
