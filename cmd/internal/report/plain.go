// Package report writes results for people and for programs: as tables, JSON, CSV and JUnit XML.
package report

import (
	"strconv"
	"strings"
	"unicode"
)

// Plain makes text from a user's file safe to print on one line of a terminal, by escaping what would steer it.
func Plain(text string) string { return escape(text, "") }

// PlainLines is [Plain] for text whose line breaks and tabs are meant.
func PlainLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var plain strings.Builder
	for _, r := range text { // A byte that is not UTF-8 comes out as the replacement character.
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}
