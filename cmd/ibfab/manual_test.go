package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// shell runs a command line in a folder, and returns all that it printed and its exit status.
func shell(t *testing.T, dir, line string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "sh", "dash"), "-c", line)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

func readManual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", page))
	require.NoError(t, err)
	return string(text)
}

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	namedFile   = regexp.MustCompile(`^(?:#|//) (\S+)\n`)
	// What a change of the model's timing moves.
	measured = regexp.MustCompile(`\d+\\\.\d+|(psn|seg)=\d+`)
)

// followPage does in an empty folder what the reader of a page would, and returns the folder. It saves each block that starts
// with a file's name in a comment, and types each command of a console block, whose output must hold the lines that are shown.
func followPage(t *testing.T, page string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, block := range fencedBlock.FindAllStringSubmatch(readManual(t, page), -1) {
		if name := namedFile.FindStringSubmatch(block[2]); name != nil {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(block[2]), 0o600))
		}
		if block[1] == "console" {
			typeCommands(t, dir, block[2])
		}
	}
	return dir
}

func TestCommandsPageWorksAsWritten(t *testing.T) {
	t.Parallel()
	followPage(t, "commands.md")
}

func typeCommands(t *testing.T, dir, console string) {
	t.Helper()
	for _, exchange := range strings.Split("\n"+console, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(exchange, "\n")
		printed, status := shell(t, dir, line)
		want := exitPassed
		if strings.Contains(shown, "FAILED") {
			want = exitFailed
		}
		require.EqualValues(t, want, status, "%s\n%s", line, printed)
		for expected := range strings.Lines(shown) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(expected, "\n")), `\.\.\.`, ".*")
			assert.Regexp(t, "(?m)^"+measured.ReplaceAllString(pattern, `\S+`)+"$", printed, line)
		}
	}
}

// ownCommands lists the commands, other than those that cobra adds.
func ownCommands(parents ...*cobra.Command) (commands []*cobra.Command) {
	for _, parent := range parents {
		if !parent.Hidden {
			commands = append(append(commands, parent), ownCommands(parent.Commands()...)...)
		}
	}
	return commands
}

func TestCommandsPageHasEveryCommandAndFlagOfRun(t *testing.T) {
	page := readManual(t, "commands.md")
	for _, cmd := range ownCommands(root.Commands()...) {
		if cmd.Parent() == root {
			assert.Contains(t, page, "`ibfab "+cmd.Name())
		}
	}
	run, _, err := root.Find([]string{"run"})
	require.NoError(t, err)
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			assert.Regexp(t, "`--"+flag.Name+"[ `]", page)
		}
	})
}
