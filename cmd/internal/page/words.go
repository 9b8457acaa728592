package page

import (
	"math"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

func formatSeconds(value float64) string { return formatIn("s", value) }

func formatTime(d sim.Duration) string { return formatSeconds(d.Seconds()) }

// percent writes a share from 0 to 1.
func percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
}

// formatIn writes a value to three figures, in the multiple of its unit that suits it.
func formatIn(symbol string, value float64) string {
	if value == 0 {
		return "0"
	}
	s := scaleFor(symbol, math.Abs(value))
	return strings.TrimSpace(strconv.FormatFloat(unit.ToFigures(value/s.factor, 3), 'f', -1, 64) + " " + s.symbol)
}

func thousands(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func counted(n int, noun string) string { return thousands(n) + " " + unit.Inflect(noun, n) }
