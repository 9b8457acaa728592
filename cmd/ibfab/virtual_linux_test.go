package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

func needOpenSMAndTools(t *testing.T) {
	t.Helper()
	testenv.Program(t, "cc", "gcc")
	testenv.Program(t, "opensm", "opensm")
	testenv.Program(t, "saquery", "infiniband-diags")
}

func TestVirtualClockScripts(t *testing.T) {
	needOpenSMAndTools(t)
	testenv.Program(t, "flock", "util-linux")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/virtual",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Condition: func(string) (bool, error) { // The one that these scripts use is "fixed-addresses", which containers may refuse.
			return runtime.GOARCH == "amd64" && exec.Command("setarch", "-R", "true").Run() == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			if cache, err := os.UserCacheDir(); err == nil { // Or each script would compile the libraries anew.
				env.Setenv("XDG_CACHE_HOME", cache)
			}
			env.Setenv("TZ", "UTC0")
			return nil
		},
	})
}

func TestVirtualTimePageWorks(t *testing.T) {
	needOpenSMAndTools(t)
	dir := t.TempDir()
	for _, block := range fencedBlock.FindAllStringSubmatch(readManual(t, "virtual-time.md"), -1) {
		if name := namedFile.FindStringSubmatch(block[2]); name != nil {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(block[2]), 0o600))
		} else {
			typeCommands(t, dir, block[2])
		}
	}
}
