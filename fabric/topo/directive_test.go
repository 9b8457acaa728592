package topo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// readAmong writes files into a new folder, and reads the one called main.
func readAmong(t *testing.T, files map[string]string) (*topo.Topology, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return topo.ReadFile(filepath.Join(dir, "main"))
}

func TestNumbersNodesAsIbsimDoes(t *testing.T) {
	fabric := must(read(`
Hca 2 "a"
Hca 1 "b"
Switch 8 "s"
Switch 8 "t"
hcaguids=0x5000
Hca 1 "c"
hcaguids+0x100
Hca 1 "d"
`))
	var guids []wire.GUID
	for n := range fabric.Nodes() {
		guids = append(guids, n.GUID())
	}
	assert.Equal(t, []wire.GUID{0x100000, 0x100003, 0x200000, 0x200001, 0x5000, 0x5100}, guids)
}

func TestKeepsConsoleCommands(t *testing.T) {
	fabric := must(read("Switch 8 \"s\"\ndo Unlink \"s\"[1]\n"))
	assert.Equal(t, []topo.Command{{Text: `Unlink "s"[1]`, File: "f", Line: 2}}, fabric.Commands())
}

func TestWarnsOfAnUnknownDirective(t *testing.T) {
	warnings := must(read("swichguid=0x10\nSwitch 8 \"s\"\n")).Warnings()
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], `f:1: ignored the unknown directive "swichguid"; did you mean "switchguid"?`)
}

func TestIncludesAModuleTwiceAndJoinsItsAliases(t *testing.T) {
	fabric := must(readAmong(t, map[string]string{
		"rack": "Switch 4 \"leaf\"\n[1] \"host\"[1]\n@[4] \"up\"\n\nHca 1 \"host\"\n[1] \"leaf\"[1]\n",
		"main": "module=\"r1\"\ninclude \"rack\"\nmodule=\"r2\"\ninclude \"rack\"\nmodule=\"\"\n" +
			"Switch 2 \"top\"\n[1] \"r1@up\"\n[2] \"r2@up\"\n",
	}))
	assert.Equal(t, counts{3, 2, 0, 4}, countsOf(fabric))
	assert.Equal(t, []string{"1:r2#host[1]", "4:top[2]"}, peers(fabric, "r2#leaf"))
}

func TestRefusesBadIncludes(t *testing.T) {
	deep := map[string]string{"main": `include "0"`}
	for i := range 20 {
		deep[fmt.Sprint(i)] = fmt.Sprintf(`include "%d"`, i+1)
	}
	for want, files := range map[string]map[string]string{
		`main:2: ".*main" includes itself`:    {"main": "\ninclude \"main\""},
		`other:1: ".*main" includes itself`:   {"main": `include "other"`, "other": `include "./main"`},
		`main:1: there is no file "gone"`:     {"main": `include "gone"`},
		`other:2: .*has 0 ports`:              {"main": `include "other"`, "other": "\nCa 0 \"a\""},
		`15:1: includes are nested more than`: deep,
	} {
		_, err := readAmong(t, files)
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
}
