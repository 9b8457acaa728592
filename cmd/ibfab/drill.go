package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/drill"
)

func init() {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "drill [--print] FILE|DIR...",
		Short: "Check one node's MAD layer against recorded transcripts",
		Long: `Check one node's MAD layer against recorded transcripts.

A drill scripts the application above the layer and the wire below it, and holds the outputs that it expects
on lines that start with ">". A folder stands for every .drill file below it, and "-" for standard input.`,
		Example: `  ibfab drill scenarios/drill/testdata
  ibfab drill --print inputs.txt > new.drill`,
		Args: needs("a drill or a folder of them", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := findDrills(args)
			if err != nil {
				return err
			}
			if printOnly {
				return printDrills(cmd, paths)
			}
			return checkDrills(cmd, paths)
		},
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the transcripts instead of checking them")
	root.AddCommand(cmd)
}

func findDrills(args []string) ([]string, error) {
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

func readDrill(cmd *cobra.Command, path string) (*drill.Drill, error) {
	if path == "-" {
		return drill.Read("standard input", cmd.InOrStdin())
	}
	return drill.ReadFile(path)
}

func printDrills(cmd *cobra.Command, paths []string) error {
	for _, path := range paths {
		d, err := readDrill(cmd, path)
		if err != nil {
			return err
		}
		if err := d.Run(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return nil
}

// checkDrills goes on after a mistake, so that one run names them all.
func checkDrills(cmd *cobra.Command, paths []string) error {
	var mistakes []error
	passed := 0
	for _, path := range paths {
		diff, err := checkDrill(cmd, path)
		switch {
		case err != nil:
			mistakes = append(mistakes, err)
		case diff == "":
			passed++
		default:
			if _, err := io.WriteString(cmd.OutOrStdout(), report.PlainLines(diff)); err != nil {
				return err
			}
		}
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%d of %d drills passed\n", passed, len(paths)); err != nil {
		return err
	}
	if len(mistakes) == 0 && passed < len(paths) {
		return errFailed
	}
	return errors.Join(mistakes...)
}

// checkDrill returns how the transcript differs from the file.
func checkDrill(cmd *cobra.Command, path string) (string, error) {
	d, err := readDrill(cmd, path)
	if err != nil {
		return "", err
	}
	return d.Check()
}
