package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// compiled holds the bytes of each program, by its source and flags.
var compiled sync.Map

// Compile returns the path of a program that is made from one C file, and named after it. Each call gives a copy of its own,
// but only the first with those flags runs the compiler.
func Compile(tb testing.TB, source string, flags ...string) string {
	tb.Helper()
	path, key := filepath.Join(tb.TempDir(), strings.TrimSuffix(filepath.Base(source), ".c")), fmt.Sprint(source, flags)
	if program, known := compiled.Load(key); known {
		// A child that another test forked just now would inherit the open file, and Linux would then refuse to run it.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		require.NoError(tb, os.WriteFile(path, program.([]byte), 0o700))
		return path
	}
	output, err := exec.Command(Program(tb, "gcc", "gcc"), append([]string{"-pthread", "-o", path, source}, flags...)...).CombinedOutput()
	require.NoError(tb, err, "%s", output)
	program, err := os.ReadFile(path)
	require.NoError(tb, err)
	compiled.Store(key, program)
	return path
}
