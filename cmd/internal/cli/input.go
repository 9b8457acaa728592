package cli

import (
	"io"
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
	return input.Open(arg)
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
