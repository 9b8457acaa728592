package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// module unpacks the module of testdata, with one piece of its source replaced, and returns its folder.
func module(t *testing.T, old, changed string) string {
	t.Helper()
	testenv.Program(t, "go", "golang")
	text, err := os.ReadFile("testdata/module.txtar")
	require.NoError(t, err)
	source, record, _ := strings.Cut(string(text), "-- api.txt --")
	require.Contains(t, source, old)
	dir := t.TempDir()
	require.NoError(t, txtar.Write(txtar.Parse([]byte(strings.Replace(source, old, changed, 1)+"-- api.txt --"+record)), dir))
	return dir
}

func TestWhatUsersCannotSeeMayChange(t *testing.T) {
	for _, tc := range []struct{ name, old, changed string }{
		{"nothing", "", ""},
		{"name of a parameter", "Open(name string", "Open(path string"},
		{"name of a callback's parameter", "func(up bool)", "func(active bool)"},
		{"unexported field", "credits int", "credits, stalls int"},
		{"internal package", "type Ring struct{}", "type Ring struct{ Head int }"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.NoError(t, check(module(t, tc.old, tc.changed)))
		})
	}
}

func TestBreakFails(t *testing.T) {
	for _, tc := range []struct{ name, old, changed, gone string }{
		{"function removed", "func Open(", "func open(", "func Open("},
		{"parameter's type", "widths ...Width", "widths []Width", "func Open("},
		{"constant's value", "Wide Width = 4", "Wide Width = 12", "const Wide Width = 4"},
		{"underlying type", "type Width uint8", "type Width int", "type Width uint8"},
		{"method added to an interface", "Transmit([]byte) error", "Transmit([]byte) error; Flush()", "type Device interface"},
		{"field removed", "Changed func(up bool)", "", "field Port.Changed"},
		{"name in JSON", `json:"lid"`, `json:"base_lid"`, "field Address.LID"},
		{"no longer a map's key", "credits int", "credits []int", "type Address is comparable"},
		{"receiver becomes a pointer", "(a Address) String", "(a *Address) String", "method (Address) String"},
		{"promoted field", "Sent uint64", "sent uint64", "promoted field Port.Sent"},
		{"promoted method", "(*counters) Reset", "(*counters) reset", "method (*Port) Reset"},
		{"constraint", "First[T any]", "First[T comparable]", "func First"},
		{"package renamed", "package link", "package cable", "package link"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := module(t, tc.old, tc.changed)
			require.ErrorContains(t, add(dir, "."), "\n- link: "+tc.gone)
			require.ErrorContains(t, check(dir), "\n- link: "+tc.gone)
		})
	}
}

func TestOnlyWhatIsAskedForIsPromised(t *testing.T) {
	dir := module(t, "type Width uint8", "type Width uint8\nfunc (Width) Lanes() int { return 0 }\nfunc Plumbing() {}")
	before, err := os.ReadFile(filepath.Join(dir, recordName))
	require.NoError(t, err)
	const added = "link: method (Width) Lanes() int"

	require.NoError(t, check(dir))
	require.ErrorContains(t, add(dir, "Misspelt"), "matches no exported name")
	require.NoError(t, add(dir, "Lanes"))
	require.NoError(t, check(dir))
	after, err := os.ReadFile(filepath.Join(dir, recordName))
	require.NoError(t, err)
	assert.Equal(t, string(before)+added+"\n", string(after))
}

func TestTypeThatUsersCannotNameIsNotPromised(t *testing.T) {
	for _, declaration := range []string{
		"func Leak() *ring.Ring { return nil }",
		"func Leak(func(map[int][]ring.Ring)) {}",
		"type Leak struct{ Rings iter.Seq[ring.Ring] }",
		"type Leak interface{ Take() ring.Ring }",
		"type Leak = ring.Ring",
		"var Leak counters",
	} {
		t.Run(declaration, func(t *testing.T) {
			err := add(module(t, "type Width uint8", "type Width uint8\n"+declaration), "Leak")
			require.ErrorContains(t, err, "users cannot name")
			assert.ErrorContains(t, err, "Leak")
		})
	}
}
