package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

// endless takes minutes of real time.
const endless = `version: 1
topology: {star: [a, b]}
steps: [{id: flow, do: stream, from: a, to: b, size: 64B, for: 1min}]
expect: [{metric: bytes, of: flow, is: 0B}]
`

func folderWith(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return dir
}

func TestInterruptLeavesAPartialResultAndAWholeCapture(t *testing.T) {
	dir := folderWith(t, "endless.yaml", endless)
	cmd := exec.CommandContext(t.Context(), "ibfab", "run", "endless.yaml", "--json", "--pcap", "c.pcapng", "--trace", "/dev/stderr")
	var printed strings.Builder
	cmd.Dir, cmd.Stdout = dir, &printed
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(stderr).ReadString('\n') // The trace shows that the run is under way.
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(stderr)
	require.NoError(t, err)
	require.Error(t, cmd.Wait())
	assert.EqualValues(t, exitInterrupted, cmd.ProcessState.ExitCode())
	assert.True(t, strings.HasSuffix(string(rest), "ibfab: interrupted; the result is partial\n"))

	var r scenarios.Report
	require.NoError(t, json.Unmarshal([]byte(printed.String()), &r))
	assert.True(t, r.Partial)
	assert.False(t, r.Passed)
	file, err := os.Open(filepath.Join(dir, "c.pcapng"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	reader, err := pcapgo.NewNgReader(file, pcapgo.DefaultNgReaderOptions)
	require.NoError(t, err)
	packets := -1
	for ; err == nil; packets++ {
		_, _, err = reader.ReadPacketData()
	}
	assert.True(t, errors.Is(err, io.EOF) && packets > 0, "%d packets, then %v", packets, err)
}

func TestFailedWritesAreErrors(t *testing.T) {
	dir := folderWith(t, "endless.yaml", endless)
	for _, line := range []string{
		"ibfab run lost-ack > /dev/full",
		"ibfab run lost-ack --json > /dev/full",
		"ibfab run lost-ack --junit /dev/full",
		"ibfab run endless.yaml --trace /dev/full",
		"ibfab run endless.yaml --pcap /dev/full",
		"ibfab list > /dev/full",
		"ibfab schema > /dev/full",
		"ibfab check lost-ack > /dev/full",
		"ibfab init lost-ack /dev/full",
	} {
		printed, status := shell(t, dir, line)
		assert.EqualValues(t, exitBadInput, status, line)
		assert.Contains(t, printed, "no space left", line)
	}
	printed, _ := shell(t, dir, "(ibfab run endless.yaml --trace -; echo status $? >&2) | head -n 1")
	assert.Contains(t, printed, "broken pipe")
	assert.Contains(t, printed, "status 2")

	// A limit on the size of files stands in for a disk that fills up under a good result.
	printed, status := shell(t, dir, "echo good > t.txt; trap '' XFSZ; ulimit -f 8; ibfab run lost-ack --trace t.txt")
	assert.EqualValues(t, exitBadInput, status, printed)
	printed, _ = shell(t, dir, "ls -A; cat t.txt")
	assert.Equal(t, "endless.yaml\nt.txt\ngood\n", printed)
}

func TestWhatIsTooLargeIsRefusedWithinACap(t *testing.T) {
	const start = "version: 1\ntopology: {star: [a, b]}\n"
	bomb, wide := start+"vars:\n  v0: &v0 [x, x]\n", start+"sweep:\n"
	for i := range 30 {
		bomb += fmt.Sprintf("  v%d: &v%[1]d [*v%[2]d, *v%[2]d, *v%[2]d, *v%[2]d, *v%[2]d]\n", i+1, i)
		wide += fmt.Sprintf("  v%d: [1, 2, 3, 4, 5]\n", i)
	}
	for want, text := range map[string]string{
		"more than 500000 values":       bomb,
		"more than the limit of 100000": wide,
		"needs at least":                start + "steps: [{id: s, do: rmpp, from: a, to: b, size: 2GiB}]",
		"out of range":                  start + "steps: [{id: s, do: rmpp, from: a, to: b, size: 1TiB}]",
		"limit":                         "version: 1\ntopology: {ring: {switches: 1000000000}}",
		"/dev/zero":                     "version: 1\ntopology: {file: /dev/zero}",
	} {
		printed, status := shell(t, folderWith(t, "s.yaml", text), "ulimit -d 1000000; ulimit -t 10; ibfab run s.yaml")
		assert.EqualValues(t, exitBadInput, status, printed)
		assert.Regexp(t, `^ibfab: s.yaml:\d+: .*`+want, printed)
	}
}

func TestProgressIsShownOnATerminal(t *testing.T) {
	script := testenv.Program(t, "script", "bsdutils")
	cmd := exec.CommandContext(t.Context(), script, "-qec", "exec ibfab run endless.yaml", os.DevNull)
	cmd.Dir = folderWith(t, "endless.yaml", endless)
	keyboard, err := cmd.StdinPipe()
	require.NoError(t, err)
	screen, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, "simulated"); {
		line, err = lines.ReadString('\r')
		require.NoError(t, err)
	}
	const controlC = "\x03"
	_, err = io.WriteString(keyboard, controlC)
	require.NoError(t, err)
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	require.Error(t, cmd.Wait())
	assert.Contains(t, string(rest), "endless: partial")
}
