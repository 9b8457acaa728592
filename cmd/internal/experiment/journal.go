package experiment

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/ibfab/ibfab/scenarios"
)

// Journal keeps each result of a sweep in a file as soon as it is there, so that none is lost however the program ends.
// It may be used by several goroutines.
type Journal struct {
	path     string
	finished map[int]*scenarios.Result

	mutex sync.Mutex
	file  *os.File
	added int
	err   error
}

// OpenJournal reads what an earlier sweep has left at path. The path must stand for all that the results depend on.
func OpenJournal(path string) (*Journal, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j := &Journal{path: path, finished: make(map[int]*scenarios.Result)}
	for line := range bytes.Lines(text) {
		// A line that a crash has torn does not parse, and its point is run again.
		if result := new(scenarios.Result); json.Unmarshal(line, result) == nil && result.Digest != "" {
			j.finished[result.Index] = result
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	return j, nil
}

// Len returns the number of results that the journal holds.
func (j *Journal) Len() int {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return len(j.finished) + j.added
}

// Finished returns the result that an earlier sweep has left for the run of an index, or nil.
func (j *Journal) Finished(index int) *scenarios.Result { return j.finished[index] }

// Add keeps a result, unless its run was interrupted or broke down. An error is kept for [Journal.Close].
func (j *Journal) Add(result *scenarios.Result) {
	if result.Partial || result.Error != "" {
		return
	}
	line, err := json.Marshal(result)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if err == nil {
		_, err = j.file.Write(append([]byte("\n"), line...)) // The line before may be torn.
	}
	if j.added++; j.err == nil {
		j.err = err
	}
}

// Close leaves the journal for a later sweep, and returns the first error in writing it.
func (j *Journal) Close() error { return errors.Join(j.err, j.file.Close()) }

// Remove deletes the journal of a sweep that is complete.
func (j *Journal) Remove() {
	// Another process with the same sweep may have been first, and one left over only saves work.
	_, _ = j.file.Close(), os.Remove(j.path)
}
