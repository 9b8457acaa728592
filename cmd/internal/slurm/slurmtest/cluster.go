// Package slurmtest starts a Slurm cluster of one node on the loopback address, for a test.
package slurmtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

const configuration = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
PlugStackConfig=%[1]s/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
`

// Start runs munged, slurmctld and slurmd until the test ends, and returns the value of SLURM_CONF that leads to them.
func Start(tb testing.TB) string {
	tb.Helper()
	testenv.Program(tb, "sbatch", "slurm-client")
	// The name of a test's own folder can be too long for a socket's.
	dir, err := os.MkdirTemp("", "slurm") //nolint:usetesting // See above.
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	me, err := user.Current()
	require.NoError(tb, err)
	in := func(name string) string { return filepath.Join(dir, name) }
	conf, ports := in("slurm.conf"), freePorts(tb)
	require.NoError(tb, os.Chmod(dir, 0o755))
	require.NoError(tb, os.WriteFile(in("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	require.NoError(tb, os.WriteFile(conf, fmt.Appendf(nil, configuration, dir, me.Username, ports[0], ports[1]), 0o600))

	daemon := func(name, debianPackage string, args ...string) {
		command := exec.Command(testenv.Program(tb, name, debianPackage), args...)
		var log strings.Builder
		command.Env, command.Stdout, command.Stderr = append(os.Environ(), "SLURM_CONF="+conf), &log, &log
		command.WaitDelay = time.Second
		require.NoError(tb, command.Start())
		tb.Cleanup(func() {
			_ = command.Process.Signal(syscall.SIGTERM) // It may have ended by itself, which its log then explains.
			deadline := time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() })
			defer deadline.Stop()
			if err := command.Wait(); tb.Failed() {
				tb.Logf("%s (%v):\n%s", name, err, &log)
			}
		})
	}
	daemon("munged", "munge", "--foreground", "--socket="+in("munge.socket"), "--key-file="+in("munge.key"),
		"--pid-file="+in("munge.pid"), "--seed-file="+in("munge.seed"))
	await(tb, "munged", func() bool { _, err := os.Stat(in("munge.socket")); return err == nil })
	daemon("slurmctld", "slurmctld", "-D")
	daemon("slurmd", "slurmd", "-D", "-N", "node")
	await(tb, "the node", func() bool {
		info := exec.Command("sinfo", "--noheader", "--format=%t")
		info.Env = append(os.Environ(), "SLURM_CONF="+conf)
		state, _ := info.Output() // It fails until the controller is up.
		return string(state) == "idle\n"
	})
	return conf
}

func await(tb testing.TB, what string, ready func() bool) {
	tb.Helper()
	require.Eventually(tb, ready, time.Minute, 100*time.Millisecond, "%s did not come up", what)
}

func freePorts(tb testing.TB) (ports [2]int) {
	tb.Helper()
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(tb, err)
		defer func() { require.NoError(tb, listener.Close()) }() // Only at the end, so that the two differ.
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}
