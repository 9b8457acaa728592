// Validate sets the HCA model and the collectives beside published measurements. It writes validation.md, its rows and
// its plot into the folder that it is given, and fails if a row that is judged misses its bound.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ibfab/ibfab/cmd/internal/report"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "validate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("name the folder of the docs, and nothing else")
	}
	return write(args[0], "")
}

// write makes the page and its plot. If it is given the text of an earlier validation.csv, the long runs of collectives are taken from that.
func write(dir, earlier string) error {
	rows, err := readRows()
	if err == nil {
		err = simulateRows(context.Background(), rows)
	}
	if err != nil {
		return err
	}
	collectives, err := simulateCollectives(context.Background(), earlier)
	if err != nil {
		return err
	}
	page, err := renderPage(rows, collectives)
	if err != nil {
		return err
	}
	table, err := renderRows(rows, collectives)
	if err != nil {
		return err
	}
	picture, err := renderPlot(rows)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "validation.md"), page, 0o666),
		os.WriteFile(filepath.Join(dir, "validation.csv"), table, 0o666),
		os.WriteFile(filepath.Join(dir, "validation.svg"), picture, 0o666))
	for _, v := range append(judge(rows), judgeCollectives(collectives)...) {
		if !v.Holds() {
			err = errors.Join(err, fmt.Errorf("%s: the error is %s, above %s", v.What, report.Percent(v.Error), report.Percent(v.Bound)))
		}
	}
	return err
}
