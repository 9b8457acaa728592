package output

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibfab/ibfab/fabric/topo"
)

// readStart returns enough of a file to tell what it is.
func readStart(path string) ([]byte, error) {
	const ample = 256 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return io.ReadAll(io.LimitReader(file, ample))
}

var (
	// scenarioKey finds the key "version" or "topology" at the top of a YAML map, in block or flow style, or as JSON.
	// It does not parse the file, because a scenario with a mistake in it must be kept too.
	scenarioKey = regexp.MustCompile(`(?m)^["']?version["']?\s*:|(^|[{,])\s*["']?topology["']?\s*:\s*[{&$\n]`)
	// markupOrCapture finds the start of XML, HTML and pcapng, which may quote a scenario or a topology, and are neither.
	markupOrCapture = regexp.MustCompile(`^(?i:<\?xml|<!doctype|<svg)|^\n\r\r\n(?s:.{1,4})(M<\+\x1a|\x1a\+<M)`)
)

// kindOf returns "a scenario" or "a topology" for a file that seems to be one, whether it would load or not, and otherwise "".
func kindOf(path string, start []byte) string {
	if markupOrCapture.Match(start) {
		return ""
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), start) // What is decoded before an error will do.
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	target, _ := filepath.EvalSymlinks(path)
	switch extension := strings.ToLower(filepath.Ext(cmp.Or(target, path))); {
	case extension == ".yaml" || extension == ".yml" || scenarioKey.Match(text):
		return "a scenario"
	case topo.Recognize(text):
		return "a topology"
	}
	return ""
}
