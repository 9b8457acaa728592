package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ibfab/ibfab/internal/input"
)

// output is a file being written. A regular file takes its place only at commit, so a failure leaves the old one
// as it was. Devices, pipes and the standard streams cannot be replaced, and are written directly.
//
// Its buffer keeps the first write error for commit to report. Defer discard as soon as it is created.
type output struct {
	*bufio.Writer
	path string // As the user gave it.
	file *os.File
	// target is what file is renamed to. It is empty if file is written in place.
	target string
}

// createOutput opens path, where "-" is standard output.
func createOutput(path string) (*output, error) {
	o := &output{path: path}
	if err := o.open(); err != nil {
		return nil, o.unwritable(err)
	}
	o.Writer = bufio.NewWriterSize(o.file, 1<<16)
	return o, nil
}

func (o *output) open() error {
	if o.file = standardStream(o.path); o.file != nil {
		return nil
	}
	existing, err := os.OpenFile(o.path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return o.openBeside(o.path, 0o666)
	}
	if err != nil {
		return err
	}
	info, err := existing.Stat()
	if err == nil && !info.Mode().IsRegular() {
		o.file = existing
		return nil
	}
	if err := errors.Join(err, existing.Close()); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(o.path)
	if err != nil {
		return err
	}
	return o.openBeside(target, info.Mode().Perm())
}

// openBeside starts a new file in target's folder, from where a rename is atomic.
func (o *output) openBeside(target string, mode fs.FileMode) (err error) {
	dir, name := filepath.Split(target)
	if name == "" {
		return errors.New("it names no file")
	}
	o.target = target
	o.file, err = os.OpenFile(dir+".ibfab-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

// standardStream returns the standard output or error that path leads to, if it does.
// Opening /dev/stdout anew would lose the offset and mode of a shell's redirection.
func standardStream(path string) *os.File {
	if path == "-" {
		return os.Stdout
	}
	info, err := os.Stat(path)
	if err != nil || os.SameFile(info, statOrNil(os.Stat(os.DevNull))) {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if os.SameFile(info, statOrNil(stream.Stat())) {
			return stream
		}
	}
	return nil
}

// commit finishes the file and puts it in its place.
func (o *output) commit() error {
	err := o.Flush()
	if err == nil {
		err = o.close()
	}
	if err == nil && o.target != "" {
		err = os.Rename(o.file.Name(), o.target)
	}
	if err != nil {
		return o.unwritable(err)
	}
	return nil
}

// discard drops what has not been committed.
func (o *output) discard() {
	_ = o.close() // Both fail harmlessly after a commit.
	if o.target != "" {
		_ = os.Remove(o.file.Name())
	}
}

func (o *output) close() error {
	if o.file == os.Stdout || o.file == os.Stderr {
		return nil
	}
	return o.file.Close()
}

func (o *output) unwritable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // Its path may be the temporary one.
	}
	if o.path == "-" {
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return input.Position{File: o.path}.Errorf("cannot write the file: %v", err).
		Remedy("check the folder, its permissions and the free space")
}
