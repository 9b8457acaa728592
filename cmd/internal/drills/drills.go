// Package drills finds the files of "ibfab drill", runs them and prints the outcome. The path "-" is standard input.
package drills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/drill"
)

// Find returns the paths of the drills that arguments name. A folder stands for every .drill file below it.
func Find(args []string) ([]string, error) {
	var paths []string
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			paths = append(paths, arg) // Reading it will say what is wrong.
			continue
		}
		before := len(paths)
		err := fs.WalkDir(os.DirFS(arg), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".drill") {
				paths = append(paths, filepath.Join(arg, path))
			}
			return err
		})
		switch folder := (input.Position{File: arg}); {
		case err != nil:
			return nil, folder.Errorf("cannot list the folder: %v", err).Remedy("check its permissions")
		case len(paths) == before:
			return nil, folder.Errorf("the folder holds no .drill file").Remedy("name the drills, or another folder")
		}
	}
	return paths, nil
}

func read(path string) (*drill.Drill, error) {
	if path == "-" {
		return drill.Read("standard input", os.Stdin)
	}
	return drill.ReadFile(path)
}

// Print prints the transcript of each drill.
func Print(paths []string) error {
	for _, path := range paths {
		d, err := read(path)
		if err != nil {
			return err
		}
		if err := d.Run(os.Stdout); err != nil {
			return err
		}
	}
	return nil
}

// Check prints how each drill differs from its transcript. It goes on after a mistake, so that one run names them all.
func Check(paths []string) error {
	var mistakes []error
	passed := 0
	for _, path := range paths {
		diff, err := check(path)
		switch {
		case err != nil:
			mistakes = append(mistakes, err)
		case diff == "":
			passed++
		default:
			if _, err := io.WriteString(os.Stdout, report.PlainLines(diff)); err != nil {
				return err
			}
		}
	}
	if _, err := fmt.Fprintf(os.Stdout, "%d of %d drills passed\n", passed, len(paths)); err != nil {
		return err
	}
	if len(mistakes) == 0 && passed < len(paths) {
		return exit.ErrFailed
	}
	return errors.Join(mistakes...)
}

// check returns how the transcript differs from the file.
func check(path string) (string, error) {
	d, err := read(path)
	if err != nil {
		return "", err
	}
	return d.Check()
}
