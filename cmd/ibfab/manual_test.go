package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// notRunHere has the first line of each block of the manual that no test runs.
var notRunHere = map[string][]string{
	// .ci/run does.
	"README.md": {"make demo    # builds bin/ibfab, and sends 64 MiB by RMPP across a fat tree"},
	// It is another project's simulator, which no distribution packages.
	"docs/performance.md": {`htsim_roce -nodes 1024 -tm permutation.cm -queue_type lossless_input -linkspeed 100000 -mtu 4096 \`},
}

func manual(t *testing.T) (pages []manualPage) {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(testenv.Root(t)), "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range append(paths, "README.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func TestManualWorksAsWritten(t *testing.T) {
	t.Parallel()
	// These pages have tests of their own, which go on from where the page ends.
	newcomers := []string{"docs/debug-a-stall.md", "docs/rehearse-a-change.md", "docs/test-a-verbs-program.md", "docs/compare-designs.md", "docs/go.md"}
	for _, page := range manual(t) {
		t.Run(path.Base(page.path), func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, notRunHere[page.path], page.unrun(), "make each block a console block, a whole scenario, or a named file that a later one uses")
			if !slices.Contains(newcomers, page.path) {
				newReader(t).follow(t, page.path)
			}
		})
	}
}

func TestBlocksThatNothingRunsAreFound(t *testing.T) {
	const page = `Text.

~sh
ibfab list
~

    ibfab schema

~
no language
~
~yaml
nodes: []
~
~yaml
# unused.yaml
version: 1
~
~console
ibfab version
~
~yaml
# used.yaml
version: 1
~
~yaml
version: 1

    indented: true
~
~console
$ ibfab run used.yaml
~
`
	assert.Equal(t, []string{"ibfab list", "ibfab schema", "no language", "nodes: []", "# unused.yaml", "ibfab version"},
		parsePage("", strings.ReplaceAll(page, "~", "```")).unrun())
}

var (
	link       = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	inlineCode = regexp.MustCompile("`([^`]+)`")
	notInSlug  = regexp.MustCompile(`[^\w -]`)
)

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	for _, page := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(page.prose, -1) {
			target, anchor := page.path, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page.path), match[1])
			}
			if !assert.FileExists(t, filepath.Join(testenv.Root(t), target), page.path) || anchor == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(readPage(t, target).prose, -1) {
				anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", page.path, target)
		}
	}
}

// A command within a sentence or a table is often only a part of one, or takes minutes. What it names must still exist.
func TestCommandsInTheTextOfTheManualExist(t *testing.T) {
	testenv.Program(t, "make", "make")
	var targets []string
	for _, page := range manual(t) {
		for _, match := range inlineCode.FindAllStringSubmatch(page.prose, -1) {
			switch words := strings.Fields(match[1]); {
			case len(words) < 2:
			case words[0] == "make":
				targets = append(targets, words[1])
			case words[0] == "ibfab" && !slices.Contains([]string{"COMMAND", "completion"}, words[1]):
				require.NoError(t, knowsFlags(words[1:]), "%s: %s", page.path, match[1])
			case words[0] == "go":
				for _, word := range words {
					if strings.HasPrefix(word, "./") {
						assert.DirExists(t, filepath.Join(testenv.Root(t), strings.TrimSuffix(word, "...")), page.path)
					}
				}
			}
		}
	}
	require.NotEmpty(t, targets)
	printed, status := shell(t, testenv.Root(t), "make --dry-run "+strings.Join(targets, " "))
	assert.Zero(t, status, printed)
}

// knowsFlags fails unless the words start with a command that has each long flag among them.
func knowsFlags(words []string) error {
	cmd, _, err := rootCommand().Find(words)
	for _, word := range words {
		if err != nil || word == "--" {
			break
		}
		if flag, isLong := strings.CutPrefix(word, "--"); isLong && cmd.Flags().Lookup(flag) == nil {
			err = fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		}
	}
	return err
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
	page, root := readPage(t, "docs/commands.md").text, rootCommand()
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
