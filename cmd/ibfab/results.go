package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

// maxResultBytes is ample for a sweep of the most points that are allowed.
const maxResultBytes = 1 << 30

const makeAResult = `give what "ibfab run --json" printed, whole`

// readResult reads what "ibfab run --json" printed. Messages call it name.
func readResult(name string, from io.Reader) (*scenarios.Report, error) {
	text, err := input.Read(name, from, maxResultBytes)
	if err != nil {
		return nil, err
	}
	whole := input.Position{File: name}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, whole.Errorf("the file is empty").Remedy(makeAResult)
	}
	var r scenarios.Report
	err = json.Unmarshal(text, &r)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := input.Position{File: name, Line: 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))}
		return nil, at.Errorf("the file is cut short, or not JSON: %v", err).Remedy(makeAResult)
	}
	switch mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case r.Version > scenarios.Version:
		return nil, whole.Errorf("the result is of version %d, and this ibfab reads %d", r.Version, scenarios.Version).Remedy("use a newer ibfab")
	case isMistyped && mistyped.Field != "":
		return nil, whole.Errorf("the file is not a result: %q cannot be a JSON %s", mistyped.Field, mistyped.Value).Remedy(makeAResult)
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

// isImpossible picks out what is not a 64-bit count of picoseconds or larger units. Statistics and plots would overflow on it.
func isImpossible(m scenarios.Metric) bool {
	size := math.Abs(m.Value)
	return size > math.MaxInt64 || size > 0 && size < 1e-12
}

func readResultFile(cmd *cobra.Command, path string) (*scenarios.Report, error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return readResult(path, file)
}

// openInput opens a file, where "-" is standard input.
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, input.Position{File: path}.Errorf("cannot read the file: %v", pathErr.Err).Remedy("check its name and permissions")
	}
	return file, err
}
