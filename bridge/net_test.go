//go:build linux

package bridge

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// shell runs shell commands that must succeed, with the program testdata/device/hosts.c as $0.
func (r *rig) shell(node, hosts, commands string) string {
	r.tb.Helper()
	return r.launch(node, "sh", "-c", commands, hosts).succeed()
}

func TestSimulatedTCPBehavesAsLinuxs(t *testing.T) {
	program := buildProgram(t, "tcp")
	linux, err := exec.Command(program).Output()
	require.NoError(t, err)
	require.Contains(t, string(linux), "MSG_WAITALL): 8388608")
	onBothClocks(t, func(t *testing.T, r *rig) {
		t.Helper()
		assert.Equal(t, string(linux), r.launch("asker", program).succeed())
	})
}

func TestHostsFindEachOther(t *testing.T) {
	hosts := buildProgram(t, "hosts")
	onBothClocks(t, func(t *testing.T, r *rig) {
		t.Helper()
		for name, want := range map[string]string{
			"mgr":       "mgr 10.0.0.1 mgr 10.0.0.1 mgr",
			"SERVER":    "server 10.0.0.2 server 10.0.0.2 server",
			"far":       "far 10.0.0.5 far 10.0.0.5 far",
			"localhost": "localhost 127.0.0.1 localhost 127.0.0.1 localhost",
			"10.0.0.6":  "10.0.0.6 10.0.0.6 server 10.0.0.6 server",
			"10.9.9.9":  "10.9.9.9 10.9.9.9 10.9.9.9 10.9.9.9 none",
		} {
			assert.Equal(t, want+"\n", r.launch("asker", hosts, "name", name).succeed())
		}
		assert.Equal(t, strings.Repeat("server: 1 lo 127.0.0.1 2 ib0 10.0.0.2 3 ib1 10.0.0.6\n", 2), r.launch("server", hosts, "links").succeed())

		r.launch("server", hosts, "serve", "80").awaitOutput("listening")
		r.launch("mgr", hosts, "serve", "80", "localhost").awaitOutput("listening")
		r.launch("server", hosts, "serve", "81", "10.0.0.6").awaitOutput("listening")
		for _, tc := range []struct{ from, command, want string }{
			{"asker", "call 80 server", "server sees 10.0.0.3"},
			{"asker", "call 80 10.0.0.6", "server sees 10.0.0.3"},
			{"asker", "call 81 10.0.0.6", "server sees 10.0.0.3"},
			{"asker", "call 81 server", "Connection refused"},
			{"asker", "call 80 localhost", "Connection refused"},
			{"asker", "call 80 mgr", "Connection refused"},
			{"asker", "call 80 10.9.9.9", "No route to host"},
			{"mgr", "call 80 localhost", "mgr sees 127.0.0.1"},
			{"server", "serve 80", "Address already in use"},
			{"asker", "serve 80 server", "Cannot assign requested address"},
		} {
			assert.Equal(t, tc.want+"\n", r.shell(tc.from, hosts, "$0 "+tc.command), tc)
		}
		r.do("node_down server")
		assert.Equal(t, "No route to host\n", r.shell("asker", hosts, "$0 call 80 server"))
	})
}

func TestSSHRunsACommandOnAnotherHost(t *testing.T) {
	onBothClocks(t, func(t *testing.T, r *rig) {
		t.Helper()
		assert.Equal(t, "server\n", r.launch("asker", "ssh", "server", "uname", "-n").succeed())
		for command, want := range map[string]string{
			"ssh -x -o BatchMode=yes me@mgr -q cat /sys/class/infiniband/ibsim0/node_desc": "mgr mlx5_0\n",
			"ssh mgr ssh server ssh localhost uname -n":                                    "server\n",
			"echo 'uname -n' | ssh server":                                                 "server\n",
			"echo text | ssh -n server cat":                                                "",
			"ssh server exit 7; echo $?":                                                   "7\n",
			"ssh server 'kill $$'; echo $?":                                                "Connection to server closed by remote host.\n255\n",
			"ssh nobody true 2>&1 | tail -1":                                               "ssh: Could not resolve hostname nobody: Name or service not known\n",
			"ssh -L 1:mgr:2 server; echo $?":                                               "ssh: -L is not simulated; between the hosts of ibfab, ssh only runs commands\n255\n",
		} {
			assert.Equal(t, want, r.shell("asker", "sh", command), command)
		}

		remote := r.launch("asker", "ssh", "server", "echo started; exec sleep 100000")
		remote.awaitOutput("started")
		r.do("node_down server")
		_, status := remote.finish()
		assert.Equal(t, 255, status)
		assert.Equal(t, "ssh: connect to host server port 22: No route to host\n", r.shell("asker", "sh", "! ssh server true"))
	})
}

func TestProgramsKeepOffTheMachinesNetwork(t *testing.T) {
	t.Parallel()
	hosts := buildProgram(t, "hosts")
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer func() { require.NoError(t, listener.Close()) }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	r := newRig(t, readTopology(t, twoSwitches))

	assert.Equal(t, "Connection refused\n", r.shell("asker", hosts, "$0 call "+port+" localhost"))
	assert.Equal(t, "ibfab: the simulated network carries no UDP; set IBFAB_NETWORK=machine for a program that needs this machine's network\n"+
		"Network is unreachable\n", r.shell("asker", hosts, "$0 datagram "+port))
	assert.Contains(t, r.shell("asker", hosts, "! bash -c ': < /dev/tcp/localhost/"+port+"'"), "ibfab: localhost is the program's simulated host")
	r.launch("asker", hosts, "serve", port, "localhost").awaitOutput("listening")
	assert.Equal(t, fmt.Sprintf("%d/%d is %d\n%[1]d/%[4]d is %[3]d\n", unix.AF_INET, unix.SOCK_STREAM, unix.AF_UNIX, unix.SOCK_DGRAM),
		r.shell("asker", hosts, "$0 families"))

	// The test's listener is one that a program can reach, if it asks for that.
	caller := r.launch("asker", "env", "IBFAB_NETWORK=machine", hosts, "call", port, "127.0.0.1")
	require.NoError(t, listener.SetDeadline(time.Now().Add(hangLimit)))
	conn, err := listener.Accept()
	require.NoError(t, err)
	_, err = conn.Write([]byte("the machine"))
	require.NoError(t, err)
	assert.Equal(t, "the machine\n", caller.succeed())
	require.NoError(t, conn.Close())
}

func TestTwoFabricsDoNotMeet(t *testing.T) {
	t.Parallel()
	hosts, object := buildProgram(t, "hosts"), "ibfab-test-"+strconv.Itoa(os.Getpid())
	for range 2 {
		r := newRigWith(t, readTopology(t, twoSwitches), testbed.Options{}, Options{Clock: Virtual})
		assert.Equal(t, "Connection refused\n", r.shell("asker", hosts, "$0 call 80 server"))
		r.launch("server", hosts, "serve", "80").awaitOutput("listening")
		assert.Equal(t, "made\nFile exists\nmade\n", r.shell("asker", hosts, fmt.Sprintf("$0 share %s; $0 share /%[1]s; ssh mgr $0 share %[1]s", object)))
	}
	assert.NoFileExists(t, "/dev/shm/"+object)
}

func TestClosedSocketsAreForgotten(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches))
	assert.Equal(t, "32768\n", r.launch("asker", buildProgram(t, "hosts"), "churn", "2100").succeed(), "the first connection's port")
	files, err := os.ReadDir(filepath.Join(r.folder.path, "net"))
	require.NoError(t, err)
	assert.Less(t, len(files), 1100)
}

func TestMPIRunPassesOnMuchOutputInAFixedOrder(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "mpirun", "openmpi-bin")
	var outputs [2]string
	for i := range outputs {
		r := newRigWith(t, readTopology(t, twoSwitches), testbed.Options{}, Options{Clock: Virtual})
		outputs[i] = r.shell("asker", "sh", "SHELL=/bin/sh mpirun --allow-run-as-root -H asker,server seq -f %0999g 200")
	}
	assert.Len(t, outputs[0], 2*200*1000)
	assert.True(t, outputs[0] == outputs[1], "the ranks' lines are interleaved differently") //nolint:testifylint // A diff would be huge.
}
