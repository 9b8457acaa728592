// Apirecord holds the module's exported API to the record in api.txt. "make check-api" and "make api" run it.
//
// The record has a line for each thing that a user's program may rely on. So a line that has gone is an incompatible
// change, and a line that is new is a new promise. What a function does is not recorded, nor is its doc comment.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	recordName = "api.txt"
	heading    = "# The exported Go API. \"make api\" renews this file; see docs/contributing.md.\n"
)

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "add what is new to the record, instead of failing on it")
	force := flag.Bool("force", false, "with -write, accept incompatible changes too")
	flag.Parse()
	var err error
	if *write {
		err = renew(".", *force)
	} else {
		err = check(".")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// check fails unless the module in dir exports just what its record says.
func check(dir string) error {
	recorded, exported, err := read(dir)
	if err != nil {
		return err
	}
	return errors.Join(
		incompatible(recorded, exported),
		complain(`these are not in `+recordName+`; if users need them, run "make api"`, "+ ", without(exported, recorded)))
}

// renew rewrites the record of the module in dir.
func renew(dir string, force bool) error {
	recorded, exported, err := read(dir)
	if err != nil {
		return err
	}
	if err := incompatible(recorded, exported); err != nil && !force {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordName), []byte(heading+strings.Join(exported, "\n")+"\n"), 0o644)
}

func read(dir string) (recorded, exported []string, err error) {
	text, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			recorded = append(recorded, line)
		}
	}
	exported, err = describeModule(dir)
	return recorded, exported, err
}

func incompatible(recorded, exported []string) error {
	return complain("these have gone or changed, which breaks programs that use them; put them back, and add a new name beside them",
		"- ", without(recorded, exported))
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// complain returns an error that lists the lines, or nil if there are none.
func complain(about, mark string, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n%s%s", about, mark, strings.Join(lines, "\n"+mark))
}
