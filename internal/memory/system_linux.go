package memory

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"syscall"
)

// ulimits returns what "ulimit -v" and "ulimit -d" allow, as batch systems set them.
func ulimits() (addresses, data int64) {
	limit := func(resource int) int64 {
		bound := syscall.Rlimit{Cur: math.MaxInt64}
		_ = syscall.Getrlimit(resource, &bound) // It fails only for an unknown resource.
		return int64(min(bound.Cur, math.MaxInt64))
	}
	return limit(syscall.RLIMIT_AS), limit(syscall.RLIMIT_DATA)
}

// mostMapped returns how much "ulimit" lets Go's runtime map, given how much it has mapped now.
func mostMapped(now int64) int64 {
	addresses, data := ulimits()
	if min(addresses, data) == math.MaxInt64 {
		return math.MaxInt64
	}
	// Go reserves addresses an arena at a time. So a smaller rest is of no use, and the first arena is ours already.
	const arena = 64 << 20
	process := readSizes("/proc/self/status")
	return min(max(arena, addresses-arena-max(0, process.get("VmSize")-now)), data-max(0, process.get("VmData")-now))
}

// mostResident returns how much other processes leave for Go's runtime, given how much it holds now.
func mostResident(now int64) int64 {
	machine := readSizes("/proc/meminfo")
	if available := machine.get("MemAvailable"); available > 0 {
		return now + available + machine.get("SwapFree")
	}
	return math.MaxInt64
}

// sizes is a file of /proc with lines such as "VmData:  1024 kB".
type sizes []byte

func readSizes(path string) sizes {
	text, _ := os.ReadFile(path) // Without /proc, every size is 0.
	return text
}

func (s sizes) get(name string) (size int64) {
	_, rest, _ := bytes.Cut(s, []byte(name+":"))
	_, _ = fmt.Fscan(bytes.NewReader(rest), &size) // A size that is missing is 0.
	return size << 10
}
