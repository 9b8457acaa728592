package scenarios

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the pinned digests and the tables of the reference page")

// CheckGolden compares a file with what it should hold, or under -update rewrites it.
func CheckGolden(t *testing.T, path, current string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(current), 0o666))
	}
	pinned, err := os.ReadFile(path)
	require.NoError(t, err, `"make golden" writes it`)
	require.Equal(t, string(pinned), current, `if the change is meant, "make golden" renews %s`, path)
}
