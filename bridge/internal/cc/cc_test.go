//go:build linux

package cc

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

func source(text string) fstest.MapFS { return fstest.MapFS{"one.c": {Data: []byte(text)}} }

func TestALibraryIsCompiledOnceForEachSource(t *testing.T) {
	testenv.Program(t, "gcc", "gcc")
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	first, err := Build("test", source("int one;"), "")
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(cache, "ibfab", "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{first}, files)

	t.Setenv("PATH", "")
	t.Setenv("CC", "")
	again, err := Build("test", source("int one;"), "")
	require.NoError(t, err)
	assert.Equal(t, first, again)
	_, err = Build("test", source("int two;"), "")
	require.ErrorContains(t, err, "apt install gcc libc6-dev")
}

func TestWithoutAUsableCacheTheFallbackServes(t *testing.T) {
	testenv.Program(t, "gcc", "gcc")
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, cache := range []string{file, filepath.Join(t.TempDir(), "two words")} {
		t.Setenv("XDG_CACHE_HOME", cache)
		fallback := t.TempDir()
		library, err := Build("test", source("int one;"), fallback)
		require.NoError(t, err)
		assert.Equal(t, fallback, filepath.Dir(library))
		assert.FileExists(t, library)
	}
}

func TestAWarningDoesNotFailABuild(t *testing.T) {
	testenv.Program(t, "gcc", "gcc")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, err := Build("test", source("#warning A newer compiler may find more to say.\n"), "")
	require.NoError(t, err)
}
