package perf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/hca"
)

// Test is one of perftest's programs.
type Test uint8

// The tests.
const (
	SendLatency Test = iota
	SendBandwidth
	WriteLatency
	WriteBandwidth
	ReadLatency
	ReadBandwidth
	AtomicLatency
	AtomicBandwidth
)

var testNames = []string{"send_lat", "send_bw", "write_lat", "write_bw", "read_lat", "read_bw", "atomic_lat", "atomic_bw"}

// ParseTest reads a name such as "write_lat", with or without perftest's "ib_" before it.
func ParseTest(name string) (Test, error) {
	if i := slices.Index(testNames, strings.TrimPrefix(name, "ib_")); i >= 0 {
		return Test(i), nil
	}
	return 0, fmt.Errorf("there is no test %q; use one of %s", name, strings.Join(testNames, ", "))
}

func (t Test) String() string { return testNames[t] }

// Fetches reports whether the test's requests are reads or atomics, whose data come back in the response.
func (t Test) Fetches() bool { return t >= ReadLatency }

// IsLatency reports whether the test is for [Latency] and [Explain], or else for [Bandwidth].
func (t Test) IsLatency() bool { return t%2 == 0 }

func (t Test) opcode() hca.Opcode {
	return [...]hca.Opcode{hca.Send, hca.Write, hca.Read, hca.FetchAdd}[t/2%4]
}
