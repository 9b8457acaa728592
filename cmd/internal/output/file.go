// Package output writes all that a command leaves behind: its files, its standard output and its messages.
//
// Files are opened through a [Guard], which refuses to replace what must not be lost.
package output

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ibfab/ibfab/internal/input"
)

// File is an output that is being written. A regular file takes its place only at [File.Commit], so a failure leaves the
// old one as it was. Devices, pipes and the standard streams cannot be replaced, and are written directly.
//
// The buffer keeps the first error in writing, which Commit reports. Defer [File.Discard] as soon as the file is created.
type File struct {
	*bufio.Writer
	path string // As the user gave it.
	file *os.File
	// target is where file goes at the commit. It is empty if file is written in place.
	// Until then file has no name, so that the system deletes it however the process ends.
	target string
	// unlinked is set if file once had a name. It cannot be given another, and must be copied.
	unlinked bool
}

// create opens path, where "-" is standard output.
func create(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, unwritable(path, err)
	}
	f.Writer = bufio.NewWriterSize(f.file, 1<<16)
	return f, nil
}

func (f *File) open() error {
	if f.file = StandardStream(f.path); f.file != nil {
		return nil
	}
	existing, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return f.openBeside(f.path, 0o666)
	}
	if err != nil {
		return err
	}
	info, err := existing.Stat()
	if err == nil && !info.Mode().IsRegular() {
		f.file = existing
		return nil
	}
	if err := errors.Join(err, existing.Close()); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	return f.openBeside(target, info.Mode().Perm())
}

// openBeside starts a file without a name in target's folder.
func (f *File) openBeside(target string, mode fs.FileMode) (err error) {
	dir, name := filepath.Split(target)
	if name == "" {
		return errors.New("it names no file")
	}
	f.target = target
	if f.file, err = createUnnamed(dir+".", mode); err != nil {
		return f.openUnlinked(dir, mode)
	}
	return nil
}

// openUnlinked takes the name away from an ordinary file. It serves NFS and other systems that cannot create a file without one.
func (f *File) openUnlinked(dir string, mode fs.FileMode) (err error) {
	if f.file, err = createPartial(dir, mode); err == nil {
		_ = os.Remove(f.file.Name()) // Windows refuses while the file is open, and so Discard tries again.
		f.unlinked = true
	}
	return err
}

// partialName returns a new path in a folder. It is not hidden, so that a file that a kill leaves under it is seen.
func partialName(dir string) string { return dir + "ibfab-" + rand.Text() + ".partial" }

func createPartial(dir string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(partialName(dir), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
}

// putInPlace gives the file a temporary name, from which a rename replaces the target in one step.
func (f *File) putInPlace() (err error) {
	dir, _ := filepath.Split(f.target)
	partial := partialName(dir)
	if f.unlinked || link(f.file, partial) != nil {
		partial, err = copyToPartial(f.file, dir)
	}
	if err == nil {
		err = os.Rename(partial, f.target)
	}
	if err != nil {
		_ = os.Remove(partial) // It may never have been made.
	}
	return err
}

func copyToPartial(from *os.File, dir string) (path string, err error) {
	info, err := from.Stat()
	if err != nil {
		return "", err
	}
	to, err := createPartial(dir, info.Mode().Perm())
	if err != nil {
		return "", err
	}
	if _, err = from.Seek(0, io.SeekStart); err == nil {
		_, err = io.Copy(to, from)
	}
	return to.Name(), cmp.Or(err, to.Close())
}

// Commit finishes the file and puts it in its place.
func (f *File) Commit() error {
	err := f.Flush()
	if err == nil && f.target != "" {
		err = f.putInPlace()
	}
	if err == nil {
		err = closeUnlessStandard(f.file)
	}
	return unwritable(f.path, err)
}

// Fill has write produce the rest of the file, and commits it if all goes well.
func (f *File) Fill(write func(io.Writer) error) error {
	if err := write(f); err != nil {
		_, failedWrite := f.Write(nil) // If a write has failed, that is the cause, and our message names the file.
		return cmp.Or(unwritable(f.path, failedWrite), err)
	}
	return f.Commit()
}

// Discard drops the file unless it has been committed.
func (f *File) Discard() {
	_ = closeUnlessStandard(f.file) // Both fail harmlessly after a commit.
	if f.unlinked {
		_ = os.Remove(f.file.Name())
	}
}

// StandardStream returns the standard output or error if path leads to one, and otherwise nil.
// Such a path must not be opened anew, which would lose the offset and mode of a shell's redirection.
func StandardStream(path string) *os.File {
	if path == "-" {
		return os.Stdout
	}
	info := stat(path)
	if os.SameFile(info, stat(os.DevNull)) {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(info, open) {
			return stream
		}
	}
	return nil
}

// stat returns nil if there is no such file. [os.SameFile] is false for nil.
func stat(path string) fs.FileInfo {
	info, _ := os.Stat(path)
	return info
}

func closeUnlessStandard(file *os.File) error {
	if file == os.Stdout || file == os.Stderr {
		return nil
	}
	return file.Close()
}

// unwritable explains an error in writing to a path. It returns nil for nil.
func unwritable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The path in the error may be a temporary one.
	}
	switch {
	case err == nil:
		return nil
	case path == "-":
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return input.Position{File: path}.Errorf("cannot write the file: %v", err).Remedy("check the folder, its permissions and the free space")
}
