package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// TestHelpExamplesWork types the examples of every command, in order.
func TestHelpExamplesWork(t *testing.T) {
	files, err := txtar.ParseFile("testdata/examples.txtar")
	require.NoError(t, err)
	given := t.TempDir()
	require.NoError(t, txtar.Write(files, given))
	printed, status := shell(t, given, fmt.Sprintf("sh prepare.sh %q", testenv.Root(t)))
	require.Zero(t, status, printed)

	for _, cmd := range ownCommands(rootCommand()) {
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			t.Parallel()
			require.NotEmpty(t, cmd.Example)
			needProgramsOf(t, cmd.Example)
			dir := filepath.Join(t.TempDir(), "work")
			require.NoError(t, os.CopyFS(dir, os.DirFS(given)))
			script := exampleScript(cmd)
			printed, status := shell(t, dir, script)
			assert.Zero(t, status, "%s\n%s", script, printed)
		})
	}
}

// exampleScript gives a command's examples the served fabric that they speak of, under a name that no other has.
func exampleScript(cmd *cobra.Command) string {
	const await = ` &
server=$!
trap 'kill $server 2> /dev/null || true' EXIT
until ibfab ctl Attached 2> /dev/null; do kill -0 $server; sleep 0.1; done
`
	script := "set -e\nexport IBFAB_SOCKET=example-" + rand.Text()[:8] + "\n"
	if strings.Contains(cmd.Example, "ibfab run") { // Only sweeps get a cache of their own, since real programs would compile into it.
		script += "export XDG_CACHE_HOME=$PWD/cache\n"
	}
	if cmd.Name() == "ctl" || cmd.Name() == "exec" {
		script += "ibfab serve --topology fabric.topo" + await
	}
	for line := range strings.Lines(cmd.Example) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "ibfab serve"):
			script += line + await + "ibfab ctl Quit\nwait $server\n"
		case strings.HasPrefix(line, "ibnetdiscover"):
			script += "ibfab exec --topology fabric.topo -- " + line + "\n"
		case strings.HasPrefix(line, "dump_fts"):
			script += "ibfab exec --topology site.topo -- " + line + "\n"
		default:
			script += line + "\n"
		}
	}
	return script
}
