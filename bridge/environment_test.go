//go:build linux

package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAProgramStaysOnItsNodeWhateverItsEnvironment(t *testing.T) {
	launch := buildProgram(t, "launch")
	onBothClocks(t, func(t *testing.T, r *rig) {
		t.Helper()
		calls := strings.Fields("execve execv execvp execvpe execl execlp execle fexecve execveat vfork posix_spawn posix_spawnp system popen fopen")
		if r.options.Clock == Real { // The virtual clock does not schedule the shell that wordexp starts.
			calls = append(calls, "wordexp")
		}
		for _, call := range calls {
			for _, how := range []string{"clearenv", "unsetenv", "replace"} {
				assert.Equal(t, "asker\n", r.launch("asker", launch, how, call).succeed(), "%s, then %s", how, call)
			}
		}

		const show = " cat /sys/class/infiniband/ibsim0/node_desc"
		for script, node := range map[string]string{
			"env -i":                                   "asker",
			"env -i env -i":                            "asker",
			"env -u LD_PRELOAD":                        "asker",
			"LD_PRELOAD=":                              "asker",
			"SIM_HOST=server env -i":                   "server",
			"IBFAB_NODE=server env -i":                 "server",
			"IBFAB_NODE=near env -i SIM_HOST=server":   "server",
			"IBFAB_NODE=server env -u IBFAB_NODE":      "asker",
			"env -i $(seq -f V%g=1 3000) LD_PRELOAD=:": "asker",
		} {
			assert.Equal(t, node+"\n", r.launch("asker", "sh", "-c", script+show).succeed(), script)
		}
	})
}

func TestAClearedEnvironmentGetsOnlyWhatTheSimulationNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches))
	env := strings.Fields(r.launch("asker", "env", "-i", "A=1", "LD_PRELOAD=libm.so.6", "env").succeed())
	scratch := r.folder.path + "/scratch"
	assert.ElementsMatch(t, []string{
		"A=1", "LD_PRELOAD=libm.so.6:" + r.library, "IBFAB_PRELOAD=" + r.library, "IBFAB_DIR=" + r.folder.path,
		"IBFAB_DEFAULT_NODE=asker", "OSM_CACHE_DIR=" + scratch, "OSM_TMP_DIR=" + scratch,
	}, env)
}

func TestTheDefaultNodeIsWhereTheFileWasMade(t *testing.T) {
	t.Parallel()
	for heading, node := range map[string]string{
		"": "mgr mlx5_0",
		"# Initiated from node 00000000000000b0 port 00000000000000b2\n": "server",
		"# Initiated from node 00000000000000f0 port 00000000000000f1\n": "mgr mlx5_0",
	} {
		r := newRig(t, readTopology(t, heading+twoSwitches))
		assert.Equal(t, node+"\n", r.launch("", "cat", "/sys/class/infiniband/ibsim0/node_desc").succeed(), heading)
	}
}
