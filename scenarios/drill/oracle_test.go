package drill_test

import (
	"flag"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

var seeds = flag.Int("seeds", 200, "how many random drills of each kind to compare with Linux")

func output(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(stdout)
}

func compareWithLinux(t *testing.T, generate func(seed int) string) {
	t.Helper()
	oracle := testenv.Oracle(t)
	for seed := 1; seed <= *seeds; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			inputs := generate(seed)
			transcript, err := transcribe(inputs)
			require.NoError(t, err)
			require.Equal(t, output(t, inputs, oracle), transcript)
		})
	}
}

// everySeed runs the generator for each seed in one interpreter, since starting one costs more than a drill does.
const everySeed = `
import runpy, sys
main = runpy.run_path(sys.argv[1])["main"]
for seed in range(1, int(sys.argv[2]) + 1):
    sys.argv[1:] = [str(seed)]
    main()
    print(end="\f")
`

func TestRandomExchangesMatchLinux(t *testing.T) {
	python, generator := testenv.Program(t, "python3", "python3"), testenv.Shared(t, "oracle", "random-drill")
	drills := strings.Split(output(t, everySeed, python, "-", generator, strconv.Itoa(*seeds)), "\f")
	require.Equal(t, output(t, "", python, generator, strconv.Itoa(*seeds)), drills[*seeds-1])
	compareWithLinux(t, func(seed int) string { return drills[seed-1] })
}
