package perf

import (
	"errors"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/sim/unit"
)

// Size is a flag for a number of bytes as perftest reads it, with K for 1,024 or M for 1,048,576.
type Size uint32

// Set is part of the flag library's Value.
func (s *Size) Set(text string) error {
	number, factor := text, uint64(1)
	if cut, found := strings.CutSuffix(text, "K"); found {
		number, factor = cut, 1<<10
	} else if cut, found := strings.CutSuffix(text, "M"); found {
		number, factor = cut, 1<<20
	}
	n, err := unit.ParseUint(number)
	if err != nil || n >= 1<<32/factor {
		return errors.New("write a number of bytes below 4096M, such as 512, 64K or 8M")
	}
	*s = Size(n * factor)
	return nil
}

func (s *Size) String() string { return strconv.FormatUint(uint64(*s), 10) }

// Type is part of the flag library's Value.
func (*Size) Type() string { return "uint32" }
