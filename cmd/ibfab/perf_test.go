package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/cli"
)

// FuzzPerfFlags holds "ibfab perf" to this: a command line is refused before anything is printed, or its test runs to the
// end and prints only finite figures.
func FuzzPerfFlags(f *testing.F) {
	for _, line := range []string{
		"write_lat -s 256 --explain --switches 0", "send_bw -c UD -m 256 -b -q 2 -t 4", "read_lat -o 1 -S 3 --link 12xSDR --pcie 1x1",
		"ib_atomic_bw --adapter cx7 --driver kernel-2012 --no-blueflame", "send_lat -I 900 -s 0 --from server --to client -F",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var flags perfFlags
		cmd, printed := perfCommand(&flags), new(strings.Builder)
		cmd.SetOut(printed)
		cli.RefuseOctal(cmd)
		if cmd.ParseFlags(strings.Fields(line)) != nil || cmd.Flags().NArg() != 1 || flags.topology != "" || flags.all {
			return
		}
		o, err := flags.options(cmd, cmd.Flags().Arg(0))
		if err != nil || o.Size > 1<<16 || o.QPCount > 16 {
			return
		}
		o.Iterations = min(o.Iterations, 20)
		require.NoError(t, flags.run(t.Context(), cmd, o))
		require.NotRegexp(t, `NaN|Inf| -\d`, printed.String())
	})
}
