package scenarios_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestFilesAsPeopleSaveThemRunAlike(t *testing.T) {
	const clean = `version: 1
description: Plain.
topology: {star: [a, b], link: 4xQDR}
steps:
  - id: bulk
    do: rmpp
    from: a
    to: b
    at: 5us
    size: 16KiB
expect:
  - {metric: bytes, of: bulk, is: 16384B}
`
	want := run(t, clean)
	requirePassed(t, want)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"byte order mark":   "\ufeff" + clean,
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"PowerShell":        asUTF16(crlf, binary.LittleEndian),
		"big-endian UTF-16": asUTF16(clean, binary.BigEndian),
		"trailing blanks":   strings.ReplaceAll(clean, "\n", " \t\n"),
		"tab after a colon": strings.ReplaceAll(clean, ": ", ":\t"),
		"no final newline":  strings.TrimSpace(clean),
		"document markers":  "---\n" + clean + "...\n",
		"other scripts":     strings.Replace(clean, "Plain.", "传输测试 Проверка # 🙂", 1),
		"no description":    strings.Replace(clean, " Plain.", "", 1),
		"micro sign":        strings.Replace(clean, "5us", "5\u00b5s", 1),
		"Greek mu":          strings.Replace(clean, "5us", "5 \u03bcs", 1),
		"space in a size":   strings.Replace(clean, "16KiB", "16 KiB", 1),
		"no-break space":    strings.Replace(clean, "16KiB", "16\u00a0KiB", 1),
		"rate in lowercase": strings.Replace(clean, "4xQDR", "4xqdr", 1),
		"quoted values":     strings.NewReplacer("16KiB", `"16KiB"`, "version: 1", "version: '1'").Replace(clean),
		"merged anchor":     strings.Replace(clean, "    from: a\n", "    <<: {from: a}\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, text)
			requirePassed(t, got)
			assert.Equal(t, want.Digest, got.Digest)
		})
	}
}

func TestValuesAreReadByTheirKeyNotByYAML(t *testing.T) {
	requirePassed(t, run(t, `version: 1
topology: {star: [no, 010, 1e3, null]}
steps:
  - {id: true, do: rmpp, from: no, to: 010, size: 1B}
  - {id: 007, do: rmpp, from: 1e3, to: null, size: 2B}
expect:
  - {metric: bytes, of: true, is: 1B}
  - {metric: bytes, of: 007, is: 2B}
`))
}
