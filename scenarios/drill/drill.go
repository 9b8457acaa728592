// Package drill runs scripts that pin down what one node's MAD layer does, MAD by MAD.
//
// A drill plays both the application above the layer and the wire below it. Its transcript is the same text with the
// node's outputs put in, so a recorded transcript is a test. The layer is the one that every simulated node runs:
// packages mad, mad/umad and rmpp. The format is in docs/drills.md.
//
// Limitations: the node is a CA with one port, whose adapter answers no MAD itself and takes no time.
package drill

import (
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ibfab/ibfab/internal/input"
)

// Drill is a script that has been read. Running it does not change it.
type Drill struct {
	name, text string
	lines      []line
}

// ReadFile reads a drill from a file. An error names the file and line, and says what to do.
func ReadFile(path string) (*Drill, error) {
	text, err := input.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, string(text))
}

// Read is [ReadFile] for a stream, which errors call by name.
func Read(name string, r io.Reader) (*Drill, error) {
	text, err := input.Read(name, r, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(name, string(text))
}

// Run runs the drill on a new node and writes the transcript to w. Some mistakes, such as naming an agent whose
// registration failed, show only now; the transcript then stops at their line.
func (d *Drill) Run(w io.Writer) error {
	n := newNode(w)
	n.play(d.lines)
	if err := n.out.Flush(); err != nil {
		return fmt.Errorf("writing the transcript: %w", err)
	}
	return n.mistake
}

// Check runs the drill, and returns a unified diff from the text that was read to the transcript.
// The drill passes if that is empty. How lines end makes no difference, nor does white space after an output.
func (d *Drill) Check() (diff string, err error) {
	const surplus = 1 << 20 // More than anybody reads of a diff.
	transcript := clippedText{room: len(d.text) + surplus}
	if err := d.Run(&transcript); err != nil {
		return "", err
	}
	return udiff.Unified(d.name+" (recorded)", d.name+" (now)", trimOutputs(d.text), transcript.String()), nil
}

// trimOutputs removes the white space that an editor or a terminal has left after outputs, and that no diff would show.
func trimOutputs(text string) string {
	var trimmed strings.Builder
	trimmed.Grow(len(text))
	for line := range strings.Lines(text) {
		if isOutput(line) {
			trimmed.WriteString(strings.TrimSpace(line))
			line = "\n"
		}
		trimmed.WriteString(line)
	}
	return trimmed.String()
}

// clippedText keeps the start of what is written to it.
type clippedText struct {
	text    []byte
	room    int
	clipped bool
}

func (c *clippedText) Write(p []byte) (int, error) {
	kept := min(len(p), c.room-len(c.text))
	c.text, c.clipped = append(c.text, p[:kept]...), c.clipped || kept < len(p)
	return len(p), nil
}

func (c *clippedText) String() string {
	if c.clipped {
		return string(c.text) + "... and more\n"
	}
	return string(c.text)
}
