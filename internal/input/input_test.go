package input_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/input"
)

func TestDecodeGivesOneTextHoweverItWasSaved(t *testing.T) {
	for name, raw := range map[string]string{
		"plain":                  "a\nµ\n",
		"BOM":                    "\xef\xbb\xbfa\nµ\n",
		"CRLF":                   "a\r\nµ\r\n",
		"CRLF twice":             "a\r\r\nµ\r\r\n",
		"CR":                     "a\rµ\r",
		"UTF-16 from PowerShell": "\xff\xfea\x00\r\x00\n\x00\xb5\x00\r\x00\n\x00",
		"UTF-16 big-endian":      "\xfe\xff\x00a\x00\n\x00\xb5\x00\n",
		"UTF-16 without a mark":  "a\x00\n\x00\xb5\x00\n\x00",
	} {
		t.Run(name, func(t *testing.T) {
			text, err := input.Decode("f", []byte(raw))
			require.NoError(t, err)
			assert.Equal(t, "a\nµ\n", string(text))
		})
	}
}

func TestUnreadableInputIsNamed(t *testing.T) {
	_, err := input.Decode("f", []byte("one\ntwo\x00"))
	require.ErrorContains(t, err, "f:2: the file holds a NUL byte")

	_, err = input.Decode("f", []byte("\xff\xfea\x00b"))
	require.ErrorContains(t, err, "f: the file is damaged UTF-16")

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
