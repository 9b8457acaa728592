package scenarios_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

var mpiRuns = flag.Int("mpi-runs", 1, "the least number of runs of each MPI job, which must all be the same")

const (
	overOpenIB = "--mca pml ob1 --mca btl openib,self --mca btl_openib_allow_ib 1"
	overUCX    = "-x UCX_TLS=rc_verbs,ud_verbs,self --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self"
	// Left to choose, UCX uses shared memory between the ranks of a host.
	overUCXsChoice = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
)

// allReduce is a run of testdata/allreduce.c.
type allReduce struct {
	hosts, transport string
	rounds, count    int
}

func buildAllReduce(t *testing.T) string {
	t.Helper()
	program := filepath.Join(ownTempDir(t), "allreduce")
	testenv.Program(t, "mpirun", "openmpi-bin")
	t.Setenv("IBFAB_PATIENCE", "5min") // On a busy machine, the ranks may take long to load their libraries.
	t.Setenv("SHELL", "/bin/sh")       // Otherwise mpirun warns a user who has no login shell.
	output, err := exec.Command(testenv.Program(t, "mpicc", "libopenmpi-dev"), "-o", program, "testdata/allreduce.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// run adds the job to a scenario, which must pass with the right sum. It returns the result, and all that the job printed.
func (a allReduce) run(t *testing.T, program, scenario string, options scenarios.RunOptions) (*scenarios.Result, string) {
	t.Helper()
	step := fmt.Sprintf("steps: [{id: mpi, do: exec, command: [sh, -c, 'mpirun --allow-run-as-root -H %s %s %s %d %d > %[3]s.out 2>&1']}]",
		a.hosts, a.transport, program, a.rounds, a.count)
	options.AllowExec, options.Brief = true, true
	result, err := parse(t, "version: 1\n"+scenario+step, scenarios.Options{}).Points()[0].Run(t.Context(), options)
	require.NoError(t, err)
	output, err := os.ReadFile(program + ".out")
	require.NoError(t, err)
	require.True(t, result.Passed, "it printed %q; %+v", output, result.Expectations)

	// Rank r gives (r+1)(round+i+1) as element i, so the sum of all results has a closed form.
	ranks := strings.Count(a.hosts, ",") + 1
	sum := ranks * (ranks + 1) / 2 * a.rounds * a.count * (a.rounds + a.count) / 2
	require.Regexp(t, fmt.Sprintf(`^%s\nsum %d, 0 wrong\n[\d.]+ us\n$`, a.hosts, sum), string(output))
	return result, string(output)
}

// repeat runs the job so many times, or as the flag says. All runs must print the same and have the same digest.
func (a allReduce) repeat(t *testing.T, program, scenario string, runs int) {
	t.Helper()
	outcomes := map[string]int{}
	for range max(runs, *mpiRuns) {
		result, output := a.run(t, program, scenario, scenarios.RunOptions{})
		outcomes[result.Digest+" "+output]++
	}
	assert.Len(t, outcomes, 1)
}

func TestMPIAllReducesAcrossTheFabric(t *testing.T) {
	program := buildAllReduce(t)
	for name, tc := range map[string]struct {
		allReduce
		runs int
	}{
		"with no transport named":      {allReduce{"a,b,c,d", "", 2, 10_000}, 2},
		"UCX":                          {allReduce{"a,b", overUCX, 2, 10_000}, 2},
		"UCX with two ranks on a host": {allReduce{"a,a,b", overUCXsChoice, 1, 100_000}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			// Host b must get at least half of each vector, of 8 bytes an element, in packets of at most 4 KiB.
			tc.repeat(t, program, fmt.Sprintf("topology: {star: [a, b, c, d]}\nexpect: [{count: {event: rx, node: b}, is: %d..}]\n",
				tc.rounds*tc.count*8/2/4096), tc.runs)
		})
	}
}

func TestMPISurvivesAPulledCable(t *testing.T) {
	const network = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts: 2}}\nsubnet: {bring_up: sm}\n"
	program, job := buildAllReduce(t), allReduce{"host-0,host-2,host-1,host-3", overOpenIB, 4, 20_000}

	// A first run tells when half of the data has left the leaf by its first uplink.
	var departures []sim.Time
	calm, _ := job.run(t, program, network, scenarios.RunOptions{Attach: func(bed *testbed.Testbed) {
		leaf, err := bed.Topology().SelectOne("leaf-0")
		require.NoError(t, err)
		bed.Fabric().Observe(fabric.On(fabric.Forward), func(e *fabric.Event) {
			if e.Node == leaf.Index() && e.Port == 3 && e.Packet.BTH.Opcode.String() == "rc_read_response_middle" {
				departures = append(departures, e.At)
			}
		})
	}})
	require.NotEmpty(t, departures)
	halfWay := departures[len(departures)/2].Sub(0)/sim.Nanosecond - sim.Duration(calm.BringUp*1e9)

	job.repeat(t, program, network+fmt.Sprintf(`faults: [{id: pull, do: link_down, node: leaf-0, port: 3, at: %dns}]
expect:
  - sequence:
      - {event: drop, reason: link_down, opcode: rc_read_response_middle}
      - {event: subnet_up}
      - {event: forward, node: leaf-0, port: 4, opcode: rc_read_response_middle}
`, int64(halfWay)), 1)
}
