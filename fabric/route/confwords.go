package route

import (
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
	return strings.TrimSpace(name), strings.TrimSpace(value), valued
}

// expand returns the first word that begins with start, or "".
func expand(start string, words []string) string {
	for _, word := range words {
		if strings.HasPrefix(word, start) {
			return word
		}
	}
	return ""
}

// parseNumber reads a number as C writes it: decimal, hexadecimal after 0x, or octal after 0.
func parseNumber(text string, width int) (uint64, bool) {
	text = strings.ToLower(strings.TrimPrefix(text, "+"))
	if strings.Contains(text, "_") || strings.HasPrefix(text, "0b") || strings.HasPrefix(text, "0o") {
		return 0, false
	}
	number, err := strconv.ParseUint(text, 0, width)
	return number, err == nil
}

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
