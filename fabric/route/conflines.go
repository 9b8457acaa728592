package route

import (
	"bytes"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

// This file holds what depends on how OpenSM 3.3 takes in the lines of a partitions.conf: as bytes,
// through one buffer of a fixed size.

const (
	// maxConfLine is how much of a line OpenSM reads at once. It takes the rest for a further line.
	maxConfLine = 4094
	// blanks are all that OpenSM passes over as white space. A carriage return is not among them.
	blanks        = " \t\n"
	byteOrderMark = "\uFEFF"
)

// readLines reads the text in the pieces that OpenSM would take for lines.
func (r *confReader) readLines(text string) error {
	if strings.HasPrefix(text, byteOrderMark) {
		r.warnings.Add(input.Position{File: r.at.File, Line: 1}.Errorf("OpenSM takes the byte order mark for a part of the first name").
			Remedy(saveWithoutMark))
	}
	for r.line = range strings.Lines(text) {
		r.at.Line++
		if r.isLong() {
			r.warnings.Add(r.at.Errorf("OpenSM breaks this line after every %d bytes, even within a GUID", maxConfLine).Remedy(shortenLine))
		}
		for rest := r.line; rest != ""; {
			piece := rest[:min(len(rest), maxConfLine)]
			rest = rest[len(piece):]
			code := piece
			if end := strings.IndexAny(piece, "#\x00"); end >= 0 {
				code = piece[:end]
			}
			r.buffer.fill(piece, len(code))
			if err := r.readLine(code); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *confReader) isLong() bool { return len(strings.TrimSuffix(r.line, "\n")) > maxConfLine }

const (
	saveWithoutMark = "save the file as UTF-8 without a byte order mark"
	shortenLine     = "break it after a comma, or put each member on a line of its own"
	discardsFile    = ", so OpenSM would discard the whole file and make every port a full member of 0x7fff alone"
)

// discard completes the error for a word at which OpenSM gives up. If the way in which the file was saved
// explains it, that is given as the cause.
func (r *confReader) discard(word string, err *input.Error) error {
	switch {
	case strings.Contains(r.line, "\x00"):
		err = r.at.Errorf("the file is UTF-16, or no text").Remedy(saveWithoutMark)
	case strings.Contains(word, byteOrderMark):
		err = r.at.Errorf("the line begins with a byte order mark").Remedy(saveWithoutMark)
	case strings.Contains(word, "\r"):
		err = r.at.Errorf("the line ends in a carriage return").Remedy("save the file with Unix line ends, as dos2unix does")
	case strings.Contains(word, "\u00a0"):
		err = r.at.Errorf("the line holds a no-break space, as text from a web page may").Remedy("replace it with a plain space")
	case r.isLong():
		err = r.at.Errorf("the line is longer than the %d bytes that OpenSM reads at once", maxConfLine).Remedy(shortenLine)
	}
	err.Cause += discardsFile
	return err
}

// overrun handles a semicolon after which OpenSM loses its place, and reads on beyond the end of the line's code.
// What it finds there is the line's comment, or the remains of earlier lines. Only if that is empty does it go on.
func (r *confReader) overrun(rest, semicolon, remedy string) error {
	if trimBlanks(rest) != "" || !r.buffer.emptyBeyondCode() {
		return r.discard(rest, r.at.Errorf("%s makes OpenSM read past the end of the line", semicolon).Remedy("%s", remedy))
	}
	r.warnings.Add(r.at.Errorf("%s makes OpenSM read past the end of the line, and only by chance does it not discard the file", semicolon).
		Remedy("%s", remedy))
	return nil
}

// lineBuffer holds what OpenSM's buffer does: the current line, and beyond it the remains of longer ones.
// A zero byte stands wherever OpenSM has ended a word.
type lineBuffer struct {
	bytes []byte
	code  int // The length of the current line without its comment.
}

func (b *lineBuffer) fill(line string, code int) {
	b.bytes = append(b.bytes, make([]byte, max(0, len(line)+1-len(b.bytes)))...)
	copy(b.bytes, line)
	b.bytes[code], b.bytes[len(line)], b.code = 0, 0, code
	inGID := false
	for i, c := range []byte(line[:code]) {
		inGID = strings.HasPrefix(line[i:], "mgid") || inGID && c != ';'
		if c == ',' || c == ';' || c == '=' || c == ':' && !inGID {
			b.bytes[i] = 0
		}
	}
}

// emptyBeyondCode reports whether the text that follows the end of the line's code is empty.
// Where no line has reached yet, OpenSM's buffer is not initialised, and usually holds zeros.
func (b *lineBuffer) emptyBeyondCode() bool {
	beyond := bytes.TrimLeft(b.bytes[b.code+1:], blanks)
	return len(beyond) == 0 || beyond[0] == 0
}
