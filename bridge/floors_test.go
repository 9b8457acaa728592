//go:build linux

package bridge

import (
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/bridge/internal/cc"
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

// compileStrictly compiles a C file as users do, but with every warning as an error. It returns the object's symbols.
func compileStrictly(t *testing.T, source string) []elf.Symbol {
	t.Helper()
	object := filepath.Join(t.TempDir(), "file.o")
	arguments := slices.Concat(cc.Flags, []string{"-Wall", "-Wextra", "-Wshadow", "-Werror", "-c", "-o", object, source})
	output, err := exec.Command(testenv.Program(t, "gcc", "gcc"), arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	file, err := elf.Open(object)
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, errors.Join(err, file.Close()))
	return symbols
}

// namesIn returns the file that defines each name, the other files that use it, and the names that programs cannot see.
func namesIn(t *testing.T, sources []string) (definers map[string]string, users map[string][]string, hidden []string) {
	t.Helper()
	definers, users = map[string]string{}, map[string][]string{}
	for _, source := range sources {
		for _, symbol := range compileStrictly(t, source) {
			switch {
			case elf.ST_BIND(symbol.Info) == elf.STB_LOCAL:
			case symbol.Section == elf.SHN_UNDEF:
				users[symbol.Name] = append(users[symbol.Name], filepath.Base(source))
			default:
				definers[symbol.Name] = filepath.Base(source)
				if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL && elf.ST_VISIBILITY(symbol.Other) == elf.STV_HIDDEN {
					hidden = append(hidden, symbol.Name)
				}
			}
		}
	}
	return definers, users, hidden
}

func TestSSHCompilesWithoutWarnings(t *testing.T) { compileStrictly(t, "internal/network/ssh/ssh.c") }

func TestCFilesCompileWithoutWarningsAndCallOnlyLowerFloors(t *testing.T) {
	for _, header := range []string{"preload/bridge.h", "internal/clock/preload/clock.h"} {
		t.Run(filepath.Base(header), func(t *testing.T) {
			t.Parallel()
			floors := floorsIn(t, header)
			sources, err := filepath.Glob(filepath.Join(filepath.Dir(header), "*.c"))
			require.NoError(t, err)
			require.Len(t, floors, len(sources))
			for _, source := range sources {
				require.Contains(t, floors, filepath.Base(source))
			}

			definers, users, hidden := namesIn(t, sources)
			for name, definer := range definers {
				for _, user := range users[name] {
					assert.Less(t, floors[definer], floors[user], "%s uses %s of %s", user, name, definer)
				}
			}
			// The compiler warns of a static name that is unused. This finds the hidden ones.
			require.NotEmpty(t, hidden)
			for _, name := range hidden {
				assert.NotEmpty(t, users[name], "no other file uses %s of %s", name, definers[name])
			}
		})
	}
}
