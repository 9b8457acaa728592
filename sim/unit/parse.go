package unit

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

var (
	// The exponent is short so that no text can ask for a huge number.
	numberPattern   = regexp.MustCompile(`^-?(\d{1,40}(\.\d{1,40})?|\.\d{1,40})([eE][-+]?\d{1,2})?`)
	leadingZero     = regexp.MustCompile(`^-?0\d`)
	unclearMultiple = regexp.MustCompile(`^(?i)([KMGT])B?$`)
)

// Parse reads a quantity. Zero alone needs no suffix, for it cannot be misread.
func (u *Unit) Parse(text string) (int64, error) {
	if u == Count {
		return parseCount(text)
	}
	number := numberPattern.FindString(text)
	suffix := strings.TrimSpace(text[len(number):])
	switch {
	case text == "0":
		return 0, nil
	case number == "" || strings.ContainsAny(suffix, "0123456789"):
		return 0, fmt.Errorf("%q is not %s; write it like %s", text, u.Name, u.example)
	case leadingZero.MatchString(number):
		return 0, leadingZeroError(text)
	}
	scales := slices.Concat(u.scales, u.aliases)
	at := slices.IndexFunc(scales, func(s scale) bool { return s.suffix == suffix })
	if at < 0 {
		return 0, u.suffixError(number, suffix, scales)
	}
	steps, _ := new(big.Rat).SetString(number)
	steps.Mul(steps, big.NewRat(scales[at].steps, 1))
	switch {
	case !steps.IsInt():
		return 0, fmt.Errorf("%s is not a whole number of %s; round it", text, u.step)
	case !steps.Num().IsInt64():
		return 0, fmt.Errorf("%s is too large; stay below %s", text, u.Round(math.MaxInt64))
	}
	return steps.Num().Int64(), nil
}

func (u *Unit) suffixError(number, suffix string, scales []scale) error {
	var valid []string
	for _, s := range scales {
		if s.suffix != "" && s.suffix[0] < 0x80 { // One spelling of microseconds is enough.
			valid = append(valid, s.suffix)
		}
	}
	if suffix == "" {
		return fmt.Errorf("%s has no unit; add one of %s, as in %s", number, input.List(valid), u.example)
	}
	if multiple := unclearMultiple.FindStringSubmatch(suffix); multiple != nil && u == Size {
		return fmt.Errorf("the unit %q could count in 1000s or in 1024s; write %s%siB, or the size in B",
			suffix, number, strings.ToUpper(multiple[1]))
	}
	// Suffixes are too short for the nearest alone to be a safe guess: "10m" is as near to ms as it is to min.
	remedy := "use one of " + input.List(valid)
	if nearest, ok := input.Nearest(suffix, valid); ok {
		remedy = fmt.Sprintf("did you mean %q? The units are %s", nearest, input.List(valid))
	}
	return fmt.Errorf("unknown unit %q for %s; %s", suffix, u.Name, remedy)
}

// ParseUint reads a whole number: decimal without leading zeros, or hexadecimal after 0x.
func ParseUint(text string) (uint64, error) {
	digits, base := text, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large; use a number of at most 64 bits", text)
	case err != nil:
		return 0, fmt.Errorf("%q is not a whole number from 0 up; write it like 64 or 0x40", text)
	case leadingZero.MatchString(text):
		return 0, leadingZeroError(text)
	}
	return n, nil
}

func parseCount(text string) (int64, error) {
	n, err := ParseUint(text)
	if n > math.MaxInt64 {
		return 0, fmt.Errorf("%s is too large; use a number of at most 63 bits", text)
	}
	return int64(n), err
}

func leadingZeroError(text string) error {
	return fmt.Errorf("%s has a leading zero, which some read as octal; leave it out, or write hexadecimal with 0x", text)
}
