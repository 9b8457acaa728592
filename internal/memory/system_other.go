//go:build !linux

package memory

import "math"

func ulimits() (addresses, data int64) { return math.MaxInt64, math.MaxInt64 }

func mostMapped(int64) int64 { return math.MaxInt64 }

func mostResident(int64) int64 { return math.MaxInt64 }
