package experiment

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestATraceIsReadHoweverAShellSavedIt(t *testing.T) {
	trace := "# \"s\", seed 1\n" + strings.Repeat("0.000001000000 tx a[1]  # stockage-é\n", 500)
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		file, err := saved.NewEncoder().String(trace)
		require.NoError(t, err)
		whole, isTrace := SniffTrace(strings.NewReader(file))
		assert.True(t, isTrace, saved)
		read, err := io.ReadAll(whole)
		require.NoError(t, err)
		assert.Equal(t, trace, string(read), saved)
	}
}
