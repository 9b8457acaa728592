package input_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/drill"
)

// readers do all that can refuse a file, by its extension.
var readers = map[string]func(path string) error{
	".topo": func(path string) error {
		fabric, err := topo.ReadFile(path)
		if err == nil {
			_, err = route.New(fabric, route.Options{})
		}
		return err
	},
	".conf": func(path string) error {
		_, err := route.ReadPartitionsFile(path)
		return err
	},
	".drill": func(path string) error {
		d, err := drill.ReadFile(path)
		if err == nil {
			err = d.Run(io.Discard)
		}
		return err
	},
}

const cappedFile = "IBFAB_TEST_CAPPED_FILE"

// TestMain makes this program a reader of one file when readCapped runs it.
func TestMain(m *testing.M) {
	if path := os.Getenv(cappedFile); path != "" {
		fmt.Print(readers[filepath.Ext(path)](path))
		return
	}
	m.Run()
}

// readCapped returns a reader's error, from a process with 1 GB of memory and 20 s of processor time.
func readCapped(t *testing.T, path string) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 1000000; ulimit -t 20; exec "$0"`, self)
	cmd.Dir, cmd.Env = filepath.Dir(path), append(os.Environ(), cappedFile+"="+filepath.Base(path))
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.500s", printed)
	return string(printed)
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestInputBeyondALimitIsRefusedWithinCaps(t *testing.T) {
	const many = 4 << 20
	for _, tc := range []struct{ name, text, want string }{
		{"nodes.topo", numbered("Ca 1 \"%d\"\n", 262_145), ":262145: the topology is beyond the limit of 262144 nodes"},
		{"ports.topo", numbered("Switch 254 \"%d\"\n", 17_000), ":16514: the topology is beyond the limit of 262144 nodes or 4194304 ports"},
		{"lids.topo", numbered("Switch 1 \"%d\"\n", 49_152), "the fabric needs 49152 LIDs"},
		{"log.topo", strings.Repeat("x\n", many), ":10001: more than 10000 lines so far are no part of a topology"},
		{"directives.topo", strings.Repeat("x=\n", many), ":10001: more than 10000 lines"},
		{"commands.topo", strings.Repeat("do x\n", many), ":262145: the file is beyond the limit of 262144 commands"},
		{"line.topo", "\n" + strings.Repeat("x", many), ":2: the line is longer than the limit of 8192 bytes"},
		{"module.topo", `module="` + strings.Repeat("x", 256) + `"`, ":1: the module's name is longer than 255 bytes"},
		{"rows.topo", numbered("CA 0 1 0x1%015x 4x SDR ''\n", 262_145), ":262145: the topology is beyond the limit of 262144 nodes"},
		{"self.topo", `include "self.topo"`, `:1: "self.topo" includes itself`},
		{"includes.topo", strings.Repeat("include \"empty\"\n", 65_537), ":65537: the includes pass the limit of 65536 files"},

		{"definitions.conf", strings.Repeat("x:;\n", many), ":65537: the file is beyond the limit of 65536 definitions"},
		{"keys.conf", numbered("p%d:;\n", 32_767), ":32767: no P_Key is left"},
		{"members.conf", "x:" + strings.Repeat("1,", many), ":1: the file is beyond the limit of 2097152 members and flags"},
		{"wildcards.conf", "x:" + strings.Repeat("ALL\n", many), ":4097: the file is beyond the limit of 4096 members such as ALL"},
		{"flags.conf", strings.Repeat("x,z,z:;\n", many), ":5001: more than 10000 words so far have no meaning"},
		{"group.conf", "x:" + strings.Repeat("mgid=ff12::1,z\n", many/4), ":10002: more than 10000 words"},

		{"lines.drill", strings.Repeat("\n", many), ":262145: the drill is beyond the limit of 262144 lines"},
		{"line.drill", strings.Repeat("0 ", many), ":1: the line is longer than the limit of 65536 bytes"},
		{"message.drill", "0 send len=268435457", `:1: len cannot be "268435457"`},
		{"messages.drill", "0 register agent=a\n" + strings.Repeat("0 send len=0x1000000\n", 40), ":34: the drill is beyond the limit of 536870912 bytes"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(dir, tc.name), []byte(tc.text), 0o600))
			assert.Contains(t, readCapped(t, filepath.Join(dir, tc.name)), tc.want)
		})
	}
}

func TestAHugeOrEndlessFileIsRefusedWithinCaps(t *testing.T) {
	for extension, limit := range map[string]int{".topo": 128 << 20, ".conf": 64 << 20, ".drill": 256 << 20} {
		huge, endless := filepath.Join(t.TempDir(), "huge"+extension), filepath.Join(t.TempDir(), "endless"+extension)
		require.NoError(t, os.WriteFile(huge, nil, 0o600))
		require.NoError(t, os.Truncate(huge, 4<<30))
		require.NoError(t, os.Symlink("/dev/zero", endless))
		for _, path := range []string{huge, endless} {
			assert.Contains(t, readCapped(t, path), fmt.Sprintf("%s: the file is larger than the limit of %d bytes", filepath.Base(path), limit))
		}
	}
}
