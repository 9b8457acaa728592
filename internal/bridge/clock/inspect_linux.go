package clock

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// inspect answers a process that is about to run a program.
func (p *process) inspect(path string) {
	switch own, err := inspect(path); {
	case err != nil:
		p.job.stop(err)
	case own:
		p.line.send(reply{value: 1})
	default:
		p.line.send(reply{})
	}
}

// inspect refuses a program that would escape simulated time. Own says that it is the simulator itself, which may:
// its commands take no simulated time.
func inspect(path string) (own bool, err error) {
	path = interpreterOf(path)
	info, err := os.Stat(path)
	if err != nil {
		return false, nil //nolint:nilerr // It will fail to start, and its parent will hear why.
	}
	if IsSimulator(path) {
		return true, nil
	}
	obstacle := obstacleIn(path, info)
	if obstacle == "" {
		return false, nil
	}
	if name, err := filepath.EvalSymlinks(path); err == nil {
		path = name
	}
	return false, fmt.Errorf("%s cannot run on simulated time: it is %s", path, obstacle)
}

// IsSimulator reports whether path leads to the program that this process runs.
func IsSimulator(path string) bool {
	program, err := os.Stat(path)
	self, selfErr := os.Stat("/proc/self/exe")
	return err == nil && selfErr == nil && os.SameFile(program, self)
}

// interpreterOf returns the program that runs a script, or else path itself.
func interpreterOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return path
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 256) // As much as Linux reads.
	n, _ := file.Read(start)
	first, _, _ := bytes.Cut(start[:n], []byte("\n"))
	if rest, ok := bytes.CutPrefix(first, []byte("#!")); ok && len(bytes.Fields(rest)) > 0 {
		return string(bytes.Fields(rest)[0])
	}
	return path
}

func obstacleIn(path string, info fs.FileInfo) string {
	binary, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = binary.Close() }()
	owner, _ := info.Sys().(*syscall.Stat_t)
	switch {
	case !slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return "a static binary, into which no library can be preloaded; use a dynamically linked build"
	case binary.Section(".go.buildinfo") != nil:
		return "a Go program, which reads the clock and waits without the C library; run it on the real clock"
	case (binary.Class == elf.ELFCLASS64) != (strconv.IntSize == 64):
		return "built for another word size than ibfab; use a native build"
	case info.Mode()&fs.ModeSetuid != 0 && int(owner.Uid) != os.Getuid(),
		info.Mode()&fs.ModeSetgid != 0 && int(owner.Gid) != os.Getgid():
		return "set-user-ID or set-group-ID, so no library is preloaded into it; run a copy without that bit"
	}
	return ""
}
