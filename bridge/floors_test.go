//go:build linux

package bridge

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

var floorLine = regexp.MustCompile(`(?m)^ \* +floor (\d+): (.*)$`)

// floorsIn reads the table at the top of a library's header, and returns the floor of each C file.
func floorsIn(t *testing.T, header string) map[string]int {
	t.Helper()
	text, err := os.ReadFile(header)
	require.NoError(t, err)
	floors := map[string]int{}
	for _, row := range floorLine.FindAllStringSubmatch(string(text), -1) {
		for file := range strings.FieldsSeq(row[2]) {
			floors[file], err = strconv.Atoi(row[1])
			require.NoError(t, err)
		}
	}
	return floors
}

// symbolsOf compiles a C file, and returns the names that it offers to other files and those that it needs of them.
func symbolsOf(t *testing.T, source string) (defined, needed []string) {
	t.Helper()
	object := filepath.Join(t.TempDir(), "file.o")
	output, err := exec.Command(testenv.Program(t, "gcc", "gcc"), "-c", "-o", object, source).CombinedOutput()
	require.NoError(t, err, "%s", output)
	file, err := elf.Open(object)
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	require.NoError(t, file.Close())
	for _, symbol := range symbols {
		switch {
		case elf.ST_BIND(symbol.Info) == elf.STB_LOCAL:
		case symbol.Section == elf.SHN_UNDEF:
			needed = append(needed, symbol.Name)
		default:
			defined = append(defined, symbol.Name)
		}
	}
	return defined, needed
}

func TestCFilesCallOnlyLowerFloors(t *testing.T) {
	for _, header := range []string{"preload/bridge.h", "internal/clock/preload/clock.h"} {
		t.Run(filepath.Base(header), func(t *testing.T) {
			t.Parallel()
			floors := floorsIn(t, header)
			sources, err := filepath.Glob(filepath.Join(filepath.Dir(header), "*.c"))
			require.NoError(t, err)
			require.Len(t, floors, len(sources))

			definer, needs := map[string]string{}, map[string][]string{}
			for _, source := range sources {
				file := filepath.Base(source)
				require.Contains(t, floors, file)
				defined, needed := symbolsOf(t, source)
				needs[file] = needed
				for _, name := range defined {
					definer[name] = file
				}
			}
			crossings := 0
			for file, names := range needs {
				for _, name := range names {
					if other, ours := definer[name]; ours {
						crossings++
						assert.Less(t, floors[other], floors[file], "%s uses %s of %s", file, name, other)
					}
				}
			}
			assert.NotZero(t, crossings)
		})
	}
}
