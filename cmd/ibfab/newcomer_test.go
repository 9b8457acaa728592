package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

func TestNewcomerFindsTheCauseOfAFailureInCI(t *testing.T) {
	t.Parallel()
	reader := newReader(t)
	reader.follow(t, "docs/getting-started.md")
	printed, status := reader.enter(t, "cp flap.yaml tests && ibfab run tests --junit results.xml")
	require.EqualValues(t, exitFailed, status, printed)

	text, err := os.ReadFile(filepath.Join(reader.dir, "results.xml"))
	require.NoError(t, err)
	var junit struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal(text, &junit))
	require.Len(t, junit.Cases, 2)
	backup, flap := junit.Cases[0], junit.Cases[1]
	assert.Equal(t, []string{"backup", "flap"}, []string{backup.Name, flap.Name})
	assert.Empty(t, backup.Failure)
	assert.Regexp(t, `drop \S+\[36\] reason=link_down .*# leaf-1`, flap.Failure)

	_, replay, _ := strings.Cut(flap.Failure, "replay:")
	printed, status = reader.enter(t, replay)
	assert.EqualValues(t, exitFailed, status, printed)
}

func TestNewcomerTriesAProtocolInAModuleOfTheirOwn(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go", "golang")
	reader := newReader(t)
	// All that it needs has been fetched to build this test.
	reader.env = append(reader.env, "IBFAB="+testenv.Root(t), "GOPROXY=off", "GOSUMDB=off")
	reader.follow(t, "docs/go.md")

	printed, status := reader.enter(t, "sed 's/tid != last/tid != last || true/' counter_test.go > naive && mv naive counter_test.go && go test -vet=off")
	assert.NotZero(t, status)
	assert.Contains(t, printed, "the server counted 1", "the page's test must catch a server that counts a request twice")
}

func TestInstalledProgramNamesItsCommitAndRunsAnywhere(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go", "golang")
	testenv.Program(t, "git", "git")
	checkout, bin := testenv.Root(t), t.TempDir()
	commit, status := shell(t, checkout, "test -d .git && git rev-parse HEAD")
	if status != 0 {
		t.Skip("needs a git clone")
	}
	// Recording the commit is Go's default, which a machine's GOFLAGS may have turned off.
	printed, status := shell(t, checkout, "GOBIN='"+bin+"' go install -buildvcs=true ./cmd/ibfab")
	require.Zero(t, status, printed)
	printed, status = shell(t, bin, "./ibfab version && ./ibfab run large-transfer --set size=1MiB")
	assert.Zero(t, status, printed)
	assert.Contains(t, printed, ", commit "+strings.TrimSpace(commit)+", go")
}

func TestCompareReadsAResultOfVersionOne(t *testing.T) {
	t.Parallel()
	fixtures := filepath.Join(testenv.Root(t), "scenarios", "testdata", "v1")
	printed, status := shell(t, fixtures, "ibfab run scenario.yaml --json | ibfab compare result.json - --all --threshold bytes=0%")
	assert.Zero(t, status, printed)
	assert.Regexp(t, `bulk +bytes +10000B +10000B +none`, printed)
	assert.NotContains(t, printed, "only in")
}
