package output

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileHasNoNameUntilItIsWhole(t *testing.T) {
	for system, open := range map[string]func(path string) (*File, error){
		"local": create,
		"NFS": func(path string) (*File, error) {
			f := &File{path: path, target: path}
			err := f.openUnlinked(filepath.Dir(path)+"/", 0o640)
			f.Writer = bufio.NewWriter(f.file)
			return f, err
		},
	} {
		t.Run(system, func(t *testing.T) {
			path, text := filepath.Join(t.TempDir(), "trace"), strings.Repeat("new", 100_000)
			require.NoError(t, os.WriteFile(path, []byte("old"), 0o640))
			holdsOnly := func(want string) {
				t.Helper()
				entries, err := os.ReadDir(filepath.Dir(path))
				require.NoError(t, err)
				require.Len(t, entries, 1)
				got, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.Equal(t, want, string(got))
			}
			mode := stat(path).Mode()
			file, err := open(path)
			require.NoError(t, err)
			defer file.Discard()
			_, err = file.WriteString(text)
			require.NoError(t, err)
			holdsOnly("old")
			require.NoError(t, file.Commit())
			holdsOnly(text)
			assert.Equal(t, mode, stat(path).Mode())
		})
	}
}
