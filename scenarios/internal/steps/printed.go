package steps

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
)

// Printed is what the real programs of a run have printed, in a form for comparing two runs.
type Printed []printedFile

// printedFile is a step's standard output or error, or OpenSM's log.
type printedFile struct {
	name string
	sum  [sha256.Size]byte
	// lines are those within the first mebibyte, which serve to show a difference.
	lines []string
}

// openSMThread matches the start of a line in OpenSM's log. It ends with the address of a thread, which differs from
// run to run in containers that do not let ibfab turn the randomisation of addresses off.
var openSMThread = regexp.MustCompile(`^(\w{3} \d\d [\d:]{8} \d{6}) \[[0-9A-F]+\]`)

// Printed reads what the run's programs have printed so far, without the name of the run's own temporary folder.
func (r *Run) Printed() (Printed, error) {
	const mostKept = 1 << 20
	p := programsOf(r)
	var printed Printed
	for _, log := range p.logs {
		file, hash, size := printedFile{name: filepath.Base(log.Name())}, sha256.New(), 0
		err := eachOutputPiece(log.Name(), func(piece []byte, startsLine bool) {
			piece = bytes.ReplaceAll(piece, []byte(filepath.Dir(p.dir)), []byte("..."))
			piece = openSMThread.ReplaceAll(piece, []byte("$1 [...]"))
			hash.Write(piece)
			if size += len(piece); startsLine && size <= mostKept {
				file.lines = append(file.lines, string(piece))
			}
		})
		if err != nil {
			return nil, err
		}
		hash.Sum(file.sum[:0])
		printed = append(printed, file)
	}
	return printed, nil
}

// Difference describes the first place where a second run has printed something else, or returns "".
func (p Printed) Difference(second Printed) string {
	for i, a := range p[:min(len(p), len(second))] { // If other programs have run, the results differ as well.
		b := second[i]
		if a.sum == b.sum {
			continue
		}
		for n := range min(len(a.lines), len(b.lines)) {
			if a.lines[n] != b.lines[n] {
				return fmt.Sprintf("line %d of %s was %.*q, and then %.*q", n+1, a.name, longestQuote, a.lines[n], longestQuote, b.lines[n])
			}
		}
		return fmt.Sprintf("%s differs after line %d", a.name, min(len(a.lines), len(b.lines)))
	}
	return ""
}
