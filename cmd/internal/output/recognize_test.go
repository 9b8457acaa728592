package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestScenariosAndTopologiesAreToldByTheirText(t *testing.T) {
	for text, kind := range map[string]string{
		"# mine\nversion: 1\nsteps: [{id: unfinished\n":                 "a scenario",
		"  version: 1\n  topology:\n    fat_tree: 4\n":                  "a scenario",
		"{version: 1, topology: {star: [a, b]}}":                        "a scenario",
		"{\n  \"version\": 1,\n  \"topology\": {\"fat_tree\": 4}\n}":    "a scenario",
		"Welcome!\n$ ibnetdiscover\nSwitch 36 \"S-1\"\n[1] \"H-":        "a topology",
		"include \"rack.net\"\n":                                        "a topology",
		"{\n  \"version\": 1,\n  \"vars\": {\"topology\": \"ring\"}\n}": "",
		"scenario,seed,topology\ns,1,\"{star: [a, b]}\"\n":              "",
		"<!DOCTYPE html>\n<pre>\nSwitch 36 \"S-1\"\n":                   "",
	} {
		for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				if kind == "" && saved != unicode.UTF8 {
					continue // Outputs are never saved so.
				}
				file, err := saved.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
				require.NoError(t, err)
				assert.Equal(t, kind, kindOf("file", []byte(file)), "%q", file)
			}
		}
	}
	assert.Equal(t, "a scenario", kindOf("draft.YML", []byte("# to do")), "a run of its folder would take it for one")
}
