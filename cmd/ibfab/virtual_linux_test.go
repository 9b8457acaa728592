package main

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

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
