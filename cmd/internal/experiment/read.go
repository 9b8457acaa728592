package experiment

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios"
)

// maxResultBytes is ample for a sweep of the most points that are allowed.
const maxResultBytes = 1 << 30

const makeAResult = `give what "ibfab run --json" printed, whole`

// ReadReport reads what "ibfab run --json" printed. Messages call it name.
func ReadReport(name string, from io.Reader) (*Report, error) {
	const expansion = 8 // The text, the room that it grew in, and what it is decoded to.
	text, err := input.Read(name, unlessHopeless(from), min(maxResultBytes, memory.Limit()/expansion))
	if err != nil {
		return nil, err
	}
	whole := input.Position{File: name}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, whole.Errorf("the file is empty").Remedy(makeAResult)
	}
	var r Report
	err = json.Unmarshal(text, &r)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := input.Position{File: name, Line: 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))}
		return nil, at.Errorf("the file is cut short, or not JSON: %v", err).Remedy(makeAResult)
	}
	known := scenarios.NewReport(nil).Version
	switch mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case r.Version > known:
		return nil, whole.Errorf("the result is of version %d, and this ibfab reads %d", r.Version, known).Remedy("use a newer ibfab")
	case isMistyped && mistyped.Field != "":
		return nil, whole.Errorf("the file is not a result: %q cannot be a JSON %s", strings.TrimPrefix(mistyped.Field, "Report."), mistyped.Value).Remedy(makeAResult)
	case err != nil:
		return nil, whole.Errorf("the file is not a result: %v", err).Remedy(makeAResult)
	case r.Version < 1 || r.Runs == nil || slices.Contains(r.Runs, nil):
		return nil, whole.Errorf(`the file is not a result: it lacks "version" or "runs"`).Remedy(makeAResult)
	}
	for _, run := range r.Runs {
		for _, step := range run.Steps {
			if i := slices.IndexFunc(step.Metrics, isImpossible); i >= 0 {
				m := step.Metrics[i]
				return nil, whole.Errorf("the file is damaged: no step has a %q of %g", m.Name, m.Value).Remedy(makeAResult)
			}
		}
	}
	return &r, nil
}

// unlessHopeless cuts a file short whose start shows that it is no JSON object, so that a huge one is refused at once.
func unlessHopeless(file io.Reader) io.Reader {
	const ample = 512
	buffered := bufio.NewReader(file)
	start, err := buffered.Peek(ample) // Whoever reads on meets an error again.
	if err == nil && !bytes.Contains(start, []byte("{")) && len(bytes.TrimSpace(start)) > 0 {
		return bytes.NewReader(start)
	}
	return buffered
}

// isImpossible picks out what is not a 64-bit count of picoseconds or larger units. Statistics and plots would overflow on it.
func isImpossible(m scenarios.Metric) bool {
	size := math.Abs(m.Value)
	return size > math.MaxInt64 || size > 0 && size < 1e-12
}
