package testenv

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Oracle returns the path of the program that runs drills on Linux's own MAD code. The first call on a machine
// builds it from Debian's kernel source, which it downloads.
func Oracle(tb testing.TB) string {
	tb.Helper()
	build := exec.CommandContext(tb.Context(), Shared(tb, "oracle", "build"))
	Program(tb, "gcc", "gcc")
	var log strings.Builder
	build.Stderr = &log
	path, err := build.Output()
	if err != nil {
		missing(tb, "shared", fmt.Sprintf("needs the oracle, which did not build: %v\n%s", err, &log))
	}
	return strings.TrimSpace(string(path))
}
