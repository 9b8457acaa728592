package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/internal/input"
)

// inputPath returns the path of an argument that names an input, where "-" is standard input.
func inputPath(arg string) string {
	if arg == "-" {
		return os.Stdin.Name()
	}
	return arg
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

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// samePlace reports whether two paths lead to one file, which need not exist yet.
func samePlace(a, b string) bool {
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absoluteA == absoluteB || os.SameFile(statOrNil(os.Stat(a)), statOrNil(os.Stat(b)))
}

func statOrNil(info fs.FileInfo, err error) fs.FileInfo {
	if err != nil {
		return nil
	}
	return info
}

// replacesAny reports whether writing to a path would replace one of some inputs.
func replacesAny(path string, inputs []string) bool {
	return slices.ContainsFunc(inputs, func(file string) bool { return isRegular(file) && samePlace(file, path) })
}
