package output

import (
	"cmp"
	"os"
	"sync"
)

// Log is written as things happen, so that it can be followed. A write that fails does not stop the writer:
// [Log.Close] reports it. It may be used by several goroutines.
type Log struct {
	path  string
	file  *os.File
	mutex sync.Mutex
	err   error
}

// createLog opens path, where "-" is standard output.
func createLog(path string) (*Log, error) {
	if stream := StandardStream(path); stream != nil {
		return &Log{path: path, file: stream}, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, unwritable(path, err)
	}
	return &Log{path: path, file: file}, nil
}

func (l *Log) Write(text []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.err == nil {
		_, l.err = l.file.Write(text)
	}
	return len(text), nil
}

// Close returns the first error in writing the log.
func (l *Log) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return unwritable(l.path, cmp.Or(l.err, closeUnlessStandard(l.file)))
}
