package slurm_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/slurm"
	"github.com/ibfab/ibfab/cmd/internal/slurm/slurmtest"
)

func TestRanges(t *testing.T) {
	assert.Equal(t, "1-3,5,7-8", slurm.Ranges([]int{1, 2, 3, 5, 7, 8}))
}

func TestSaysWhatToDoWithoutSlurm(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := (&slurm.Array{}).Queued()
	assert.ErrorContains(t, err, "squeue is not on the PATH; run this on a login node")
}

// arrayOf returns an array that runs a shell script, in a folder whose name a shell or Slurm could misread.
func arrayOf(t *testing.T, shards int, script string, args ...string) *slurm.Array {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program.sh")
	require.NoError(t, os.WriteFile(path, []byte(script), 0o600))
	dir := filepath.Join(t.TempDir(), `it's 100%a "$HOME"`)
	return &slurm.Array{Dir: dir, Shards: shards, Command: append([]string{"sh", path}, args...)}
}

func run(t *testing.T, array *slurm.Array) {
	t.Helper()
	job, err := array.Submit(array.Missing())
	require.NoError(t, err)
	assert.Regexp(t, `^\d+$`, job)
	require.NoError(t, array.Wait(t.Context(), func() {}))
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestArrays(t *testing.T) {
	t.Setenv("SLURM_CONF", slurmtest.Start(t))
	t.Setenv("SQUEUE_STATES", "completed")
	t.Chdir(t.TempDir())

	t.Run("arguments arrive as they were given", func(t *testing.T) {
		args := []string{"$(touch x); `touch x`", "two\r\n#SBATCH --hold\n", `'"\`, "", "*"}
		array := arrayOf(t, 2, `printf '%s|' "$@"`, args...)
		run(t, array)
		assert.Equal(t, "--shard|2/2|"+strings.Join(args, "|")+"|", contents(t, array.Result(2)))
		assert.NoFileExists(t, "x")
		array.Remove()
		assert.NoDirExists(t, array.Dir)
	})
	t.Run("only a shard that broke runs again", func(t *testing.T) {
		array := arrayOf(t, 3, `echo $2 | tee -a runs; [ $2 != 2/3 ] || [ -e mended ] || { echo broke >&2; kill -9 $$; }; exit 1`)
		run(t, array)
		assert.Equal(t, []int{2}, array.Missing())
		assert.Contains(t, contents(t, array.Log(2)), "broke")
		require.NoError(t, os.WriteFile("mended", nil, 0o600))
		run(t, array)
		assert.Empty(t, array.Missing())
		assert.ElementsMatch(t, []string{"1/3", "2/3", "3/3", "2/3"}, strings.Fields(contents(t, "runs")))
	})
	t.Run("a job outlasts the wait for it, until it is canceled", func(t *testing.T) {
		array := arrayOf(t, 2, `echo done`)
		array.Options = []string{"--hold"}
		job, err := array.Submit(array.Missing())
		require.NoError(t, err)
		ctx, interrupt := context.WithCancel(t.Context())
		require.ErrorIs(t, array.Wait(ctx, func() {
			jobs, err := array.Queued()
			require.NoError(t, err)
			assert.Equal(t, []string{job}, jobs)
			interrupt()
		}), context.Canceled)
		jobs, err := array.Queued()
		require.NoError(t, err)
		assert.Equal(t, []string{job}, jobs)
		require.NoError(t, array.Cancel())
		require.NoError(t, array.Wait(t.Context(), func() {}))
		assert.Equal(t, []int{1, 2}, array.Missing())
	})
	t.Run("a refusal gives Slurm's reason", func(t *testing.T) {
		array := arrayOf(t, 1, `echo done`)
		array.Options = []string{"--partition=none"}
		_, err := array.Submit(array.Missing())
		assert.ErrorContains(t, err, "invalid partition")
	})
}
