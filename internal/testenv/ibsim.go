package testenv

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// IBSim is a running ibsim with a socket of its own, on which real programs show how they behave.
type IBSim struct {
	tb      testing.TB
	server  *exec.Cmd
	dir     string
	env     []string
	clients time.Duration
}

// StartIBSim starts ibsim on a topology file. It is stopped when the test ends.
func StartIBSim(tb testing.TB, topology string, flags ...string) *IBSim {
	tb.Helper()
	s := &IBSim{tb: tb, dir: tb.TempDir()}
	s.env = append(os.Environ(), "IBSIM_SOCKNAME=ibfab-"+rand.Text(), "OSM_CACHE_DIR="+s.dir, "OSM_TMP_DIR="+s.dir)
	s.server = exec.Command(Program(tb, "ibsim", "ibsim-utils"), append(flags, "-s", "-n", topology)...)
	s.server.Env, s.server.Dir = s.env, s.dir
	output, err := s.server.StdoutPipe()
	if err == nil {
		err = s.server.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.Stop() })
	// A client that comes before the sockets are bound tries again by itself, but only after two seconds.
	for lines := bufio.NewScanner(output); !strings.Contains(lines.Text(), "simulator ready"); {
		if !lines.Scan() {
			tb.Fatalf("ibsim does not load %s", topology)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return s
}

// Run runs a program, which a Debian package installs, on the node of an id, and returns its standard output.
func (s *IBSim) Run(node, program, debianPackage string, args ...string) string {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), 5*time.Minute)
	defer cancel()
	client := exec.CommandContext(ctx, Program(s.tb, "ibsim-run", "ibsim-utils"), append([]string{Program(s.tb, program, debianPackage)}, args...)...)
	client.Env, client.Dir = slices.Concat(s.env, []string{"SIM_HOST=" + node}), s.dir
	var complaints strings.Builder
	client.Stderr = &complaints
	output, err := client.Output()
	if err != nil {
		s.tb.Fatalf("%s %v: %v\n%s%s", program, args, err, output, &complaints)
	}
	s.clients += client.ProcessState.UserTime() + client.ProcessState.SystemTime()
	return string(output)
}

// Stop ends ibsim, and returns the CPU time that it and its clients have taken.
func (s *IBSim) Stop() time.Duration {
	if s.server.ProcessState == nil {
		_ = s.server.Process.Kill()
		_ = s.server.Wait() // It reports the kill.
	}
	return s.clients + s.server.ProcessState.UserTime() + s.server.ProcessState.SystemTime()
}
