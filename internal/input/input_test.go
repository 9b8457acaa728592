package input_test

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/input"
)

func read(raw string) ([]byte, error) { return input.Read("f", strings.NewReader(raw), 100) }

func TestReadGivesOneTextHoweverItWasSaved(t *testing.T) {
	for name, raw := range map[string]string{
		"plain":                  "a\nµ\n",
		"BOM":                    "\xef\xbb\xbfa\nµ\n",
		"CRLF":                   "a\r\nµ\r\n",
		"CRLF twice":             "a\r\r\nµ\r\r\n",
		"CR":                     "a\rµ\r",
		"UTF-16 from PowerShell": "\xff\xfea\x00\r\x00\n\x00\xb5\x00\r\x00\n\x00",
		"UTF-16 big-endian":      "\xfe\xff\x00a\x00\n\x00\xb5\x00\n",
	} {
		t.Run(name, func(t *testing.T) {
			text, err := read(raw)
			require.NoError(t, err)
			assert.Equal(t, "a\nµ\n", string(text))
		})
	}
}

func TestUnreadableInputIsNamed(t *testing.T) {
	_, err := read("one\ntwo\x00")
	require.ErrorContains(t, err, "f:2: the file holds a NUL byte")

	_, err = read("a\x00\n\x00") // UTF-16 without a byte order mark.
	require.ErrorContains(t, err, "save it as UTF-8")

	_, err = read("one\n\x1b[32mtwo\x1b[0m")
	require.ErrorContains(t, err, "f:2: the file holds a terminal's escape codes")

	_, err = input.Read("f", strings.NewReader("12345"), 4)
	require.ErrorContains(t, err, "f: the file is larger than the limit of 4 bytes")

	_, err = input.ReadFile(filepath.Join(t.TempDir(), "absent"), 4)
	require.ErrorContains(t, err, "absent: cannot read the file")
}

func TestSuggestOffersOnlyNearWords(t *testing.T) {
	valid := []string{"steps", "sweep", "to"}
	assert.Equal(t, `did you mean "steps"?`, input.Suggest("Step", valid))
	assert.Equal(t, "use one of steps, sweep, to", input.Suggest("xy", valid))
}

// FuzzRead demands of any text that it reads the same as a Windows program saves it.
func FuzzRead(f *testing.F) {
	f.Add("a\nµ\n")
	f.Add("\xff\xfea\x00\r\x00\n\x00")
	f.Fuzz(func(t *testing.T, raw string) {
		text, err := read(raw)
		if err != nil {
			require.Regexp(t, `^f(:\d+)?: .+; .+`, err.Error(), "an error has a place, a cause and a remedy")
			return
		}
		require.False(t, bytes.ContainsAny(text, "\r\x00"))
		if !utf8.Valid(text) || bytes.HasPrefix(text, []byte("\uFEFF")) {
			return
		}
		crlf := strings.ReplaceAll(string(text), "\n", "\r\n")
		saved := []byte{0xff, 0xfe}
		for _, unit := range utf16.Encode([]rune(crlf)) {
			saved = binary.LittleEndian.AppendUint16(saved, unit)
		}
		again, err := input.Read("f", bytes.NewReader(saved), int64(len(saved)))
		require.NoError(t, err)
		require.Equal(t, string(text), string(again))
	})
}
