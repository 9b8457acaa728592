package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

// BenchmarkSubnetUpBesideIbsim times, by turns, ibfab and ibsim from their start until the same OpenSM has configured
// a fat tree of 1,024 hosts and 320 switches.
func BenchmarkSubnetUpBesideIbsim(b *testing.B) {
	openSM := []string{testenv.Program(b, "opensm", "opensm"), "-F", os.DevNull, "-f", "stdout", "-d2"}
	ibsim, ibsimRun := testenv.Program(b, "ibsim", "ibsim-utils"), testenv.Program(b, "ibsim-run", "ibsim-utils")
	topology, err := topo.FatTree(16)
	require.NoError(b, err)
	var text strings.Builder
	require.NoError(b, topology.Export(&text, wire.LinkRate{Width: 4, Speed: wire.EDR}))
	net := filepath.Join(b.TempDir(), "fat-tree.net")
	require.NoError(b, os.WriteFile(net, []byte(text.String()), 0o600))
	require.NoError(b, exec.Command("ibfab", "exec", "--topology", net, "true").Run(), "the library is compiled only once")

	flags := []string{"-s", "-n", "-N", "1344", "-S", "320", "-P", "6464", net}
	var ours, theirs cost
	for b.Loop() {
		ours.add(b, append([]string{"ibfab", "serve", "--bring-up", "none"}, flags...), append([]string{"ibfab", "exec"}, openSM...))
		// ibsim's client tries again only after 2 s, so it must not start early, and ibsim's output must not wait in a buffer.
		theirs.add(b, append([]string{"stdbuf", "-oL", ibsim}, flags...), append([]string{ibsimRun}, openSM...))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.wall.Seconds()/float64(b.N), "ibfab-s")
	b.ReportMetric(theirs.wall.Seconds()/float64(b.N), "ibsim-s")
	b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "wall-ratio")
	b.ReportMetric(ours.cpu.Seconds()/float64(b.N), "ibfab-cpu-s")
	b.ReportMetric(theirs.cpu.Seconds()/float64(b.N), "ibsim-cpu-s")
}

// cost is that of a simulator and OpenSM together.
type cost struct{ wall, cpu time.Duration }

func (c *cost) add(b *testing.B, simulator, openSM []string) {
	b.Helper()
	dir := b.TempDir()
	env := append(os.Environ(), "TMPDIR="+dir, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir, fmt.Sprint("IBSIM_SOCKNAME=bench", os.Getpid()))
	startAndAwait := func(words []string, line string) (stop func()) {
		command := exec.Command(words[0], words[1:]...)
		command.Dir, command.Env = dir, env
		output, err := command.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, command.Start())
		stop = func() {
			_, _ = command.Process.Kill(), command.Wait()
			c.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), line) {
				return stop
			}
		}
		stop()
		b.Fatalf("%v has ended without printing %q", words, line)
		return nil
	}
	started := time.Now()
	defer startAndAwait(simulator, "Network simulator ready.")()
	defer startAndAwait(openSM, "SUBNET UP")()
	c.wall += time.Since(started)
}
