package route

import (
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The words of partitions.conf. OpenSM accepts any beginning of one, and tries them in this order.
var (
	groupFlags     = []string{"mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel"}
	groupFlagBits  = map[string]int{"mtu": 6, "rate": 6, "scope": 4, "Q_Key": 32, "TClass": 8, "sl": 4, "FlowLabel": 20}
	partitionFlags = append(slices.Clip(groupFlags), "ipoib", "defmember")
	memberships    = []string{"full", "both", "limited"}
)

// cutSetting splits NAME=VALUE.
func cutSetting(text string) (name, value string, valued bool) {
	name, value, valued = strings.Cut(text, "=")
	return trimBlanks(name), trimBlanks(value), valued
}

func trimBlanks(text string) string { return strings.Trim(text, blanks) }

// expand returns the first word that begins with start, or "".
func expand(start string, words []string) string {
	for _, word := range words {
		if strings.HasPrefix(word, start) {
			return word
		}
	}
	return ""
}

// parseNumber reads a number as C's strtoull does: decimal, hexadecimal after 0x, or octal after 0. A negative number wraps
// around, and one that is too long counts as the highest. It fails if the result has more than width bits.
func parseNumber(text string, width int) (uint64, bool) {
	text, negative := strings.CutPrefix(strings.ToLower(strings.TrimLeft(text, " \t\n\r\v\f")), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if !cNumber.MatchString(text) {
		return 0, false
	}
	number, tooLong := strconv.ParseUint(text, 0, 64)
	if negative && tooLong == nil {
		number = -number
	}
	return number, bits.Len64(number) <= width
}

var cNumber = regexp.MustCompile(`^(?:0(?:x[0-9a-f]+|[0-7]*)|[1-9][0-9]*)$`)

// isOctal reports whether [parseNumber] takes a text for octal.
func isOctal(text string) bool {
	text = strings.TrimPrefix(text, "+")
	return len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9'
}

// clipped keeps a message short although the wrong file was given.
func clipped(text string) string {
	const most = 60
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}
