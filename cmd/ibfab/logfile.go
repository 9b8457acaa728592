package main

import (
	"cmp"
	"os"
	"sync"
)

// logFile is written as things happen, so that it can be followed. A write that fails does not stop the fabric:
// Close reports it.
type logFile struct {
	to    output // It has no buffer.
	mutex sync.Mutex
	err   error
}

// createLogFile opens path, where "-" is standard output.
func createLogFile(path string) (*logFile, error) {
	l := &logFile{to: output{path: path, file: standardStream(path)}}
	if l.to.file == nil {
		var err error
		if l.to.file, err = os.Create(path); err != nil {
			return nil, l.to.unwritable(err)
		}
	}
	return l, nil
}

func (l *logFile) Write(text []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.err == nil {
		_, l.err = l.to.file.Write(text)
	}
	return len(text), nil
}

func (l *logFile) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := cmp.Or(l.err, l.to.close()); err != nil {
		return l.to.unwritable(err)
	}
	return nil
}
