package main

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/internal/input"
)

func readResultFile(cmd *cobra.Command, path string) (*experiment.Report, error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return experiment.ReadReport(path, file)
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
