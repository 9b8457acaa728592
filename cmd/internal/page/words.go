package page

import (
	"strconv"
	"strings"
)

func formatSeconds(value float64) string { return formatIn("s", value) }

// formatIn writes a value to three figures, in the multiple of its unit that suits it.
func formatIn(unit string, value float64) string {
	if value == 0 {
		return "0"
	}
	s := scaleFor(unit, value)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value/s.factor, 'g', 3, 64), 64) // It reads what it has just written.
	return strings.TrimSpace(strconv.FormatFloat(rounded, 'f', -1, 64) + " " + s.symbol)
}

func thousands(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return thousands(n) + " " + many
}
