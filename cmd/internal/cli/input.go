package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/ibfab/ibfab/internal/input"
)

// InputPath returns the path of an argument that names an input, where "-" is standard input.
func InputPath(arg string) string {
	if arg == "-" {
		return os.Stdin.Name()
	}
	return arg
}

// Open opens the input that an argument names, where "-" is standard input.
func Open(arg string) (io.ReadCloser, error) {
	if arg == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	file, err := os.Open(arg)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, input.Position{File: arg}.Errorf("cannot read the file: %v", pathErr.Err).Remedy("check its name and permissions")
	}
	return file, err
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
