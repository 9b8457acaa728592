// Package drills finds the files of "ibfab drill", runs them and prints the outcome. The path "-" is standard input.
package drills

import (
	"errors"
	"fmt"
	"io"
	"os"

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
		found, err := input.FilesBelow(arg, ".drill")
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, input.Position{File: arg}.Errorf("the folder holds no .drill file").Remedy("name the drills, or another folder")
		}
		paths = append(paths, found...)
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
