//go:build unix

package sm_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkBringUp runs the built-in manager, and then OpenSM on ibsim. Both count from the topology's file to the subnet up.
func BenchmarkBringUp(b *testing.B) {
	var text strings.Builder
	require.NoError(b, must(topo.FatTree(24)).Export(&text, wire.LinkRate{Width: 4, Speed: wire.EDR}))
	file := filepath.Join(b.TempDir(), "fat-tree.topo")
	require.NoError(b, os.WriteFile(file, []byte(text.String()), 0o600))
	b.Run("ibfab", func(b *testing.B) {
		start := cpuTime(b)
		for b.Loop() {
			r := upRig(b, must(topo.ReadFile(file)), testbed.Options{})
			b.ReportMetric(float64(r.manager.Stats().SMPs), "SMPs")
			b.ReportMetric(r.Engine().Now().Sub(0).Seconds(), "simulated-s")
		}
		b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "CPU-s")
	})
	b.Run("opensm-on-ibsim", func(b *testing.B) {
		var total float64
		for b.Loop() {
			ibsim, log := testenv.StartIBSim(b, file, "-N", "8192", "-S", "1024", "-P", "65536"), filepath.Join(b.TempDir(), "log")
			ibsim.Run("host-0-0-0", "opensm", "opensm", "-o", "-F", os.DevNull, "-f", log)
			total += ibsim.Stop().Seconds()
			require.Contains(b, string(must(os.ReadFile(log))), "SUBNET UP")
		}
		b.ReportMetric(total/float64(b.N), "CPU-s")
	})
}
