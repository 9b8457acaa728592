//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"
)

// programs holds the paths of what is run.
type programs struct {
	ibfab, yardstick string
}

// sample is one run of a case, and of the yardstick just before it.
type sample struct {
	work       float64
	unit       string
	digest     string
	user, wall time.Duration
	peakBytes  float64
	yardstick  float64
}

func (s sample) rate() float64 { return s.work / s.user.Seconds() }

func (p programs) measure(args []string) (s sample, err error) {
	printed, err := exec.Command(p.yardstick).Output()
	if err != nil {
		return s, fmt.Errorf("running the yardstick: %w", err)
	}
	if s.yardstick, err = strconv.ParseFloat(strings.TrimSpace(string(printed)), 64); err != nil {
		return s, fmt.Errorf("reading the yardstick: %w", err)
	}

	cmd := exec.Command(p.ibfab, append([]string{"run", "--json"}, args...)...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	if printed, err = cmd.Output(); err != nil {
		return s, err
	}
	s.wall, s.user = time.Since(start), cmd.ProcessState.UserTime()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		s.peakBytes = float64(usage.Maxrss) * 1024
	}
	return s, s.readResult(printed)
}

// readResult takes a run's work to be its RMPP segments if it has any, and otherwise its data packets' hops.
func (s *sample) readResult(printed []byte) error {
	var result struct {
		Runs []struct {
			Digest string
			Steps  map[string]struct{ Segments float64 }
			Totals struct {
				Hops float64 `json:"data_packet_hops"`
			}
		}
	}
	if err := json.Unmarshal(printed, &result); err != nil {
		return err
	}
	if len(result.Runs) != 1 {
		return errors.New("a case must be one run")
	}
	run := result.Runs[0]
	s.digest, s.unit = run.Digest, "segments"
	for _, step := range run.Steps {
		s.work += step.Segments
	}
	if s.work == 0 {
		s.work, s.unit = run.Totals.Hops, "hops"
	}
	return nil
}

func median(samples []sample, of func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return stat.Quantile(0.5, stat.Empirical, values, nil)
}
