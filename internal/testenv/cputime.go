//go:build unix

package testenv

import (
	"syscall"
	"testing"
	"time"
)

// UserTime returns the user CPU time of the process so far. Unlike the wall clock, it hardly minds a busy machine.
func UserTime(tb testing.TB) time.Duration {
	tb.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatalf("reading CPU time: %v", err)
	}
	return time.Duration(usage.Utime.Nano())
}
