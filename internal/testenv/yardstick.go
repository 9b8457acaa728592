package testenv

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Yardstick measures this machine now, in events per user CPU second of the fixed job in cmd/internal/tools/yardstick.
// A rate divided by it can be compared between machines. It takes a few seconds.
func Yardstick(tb testing.TB) float64 {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), "go", "run", "./cmd/internal/tools/yardstick")
	cmd.Dir = Root(tb)
	printed, err := cmd.Output()
	if err != nil {
		tb.Fatalf("running the yardstick: %v", err)
	}
	rate, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	if err != nil {
		tb.Fatalf("reading the yardstick: %v", err)
	}
	return rate
}
