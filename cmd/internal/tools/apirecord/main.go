// Apirecord holds the module to the Go names that api.txt promises. "make check-api" and "make api" run it.
//
// The record has a line for each thing that a user's program may rely on, so a line that the code no longer matches is an
// incompatible change. What is exported but not recorded is plumbing between packages, and may change.
// What a function does is not recorded, nor is its doc comment.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	recordName = "api.txt"
	heading    = "# The Go names that ibfab promises to keep; see docs/contributing.md.\n"
)

func main() {
	log.SetFlags(0)
	pattern := flag.String("add", "", "promise the exported names whose lines match this regular expression")
	flag.Parse()
	var err error
	if *pattern != "" {
		err = add(".", *pattern)
	} else {
		err = check(".")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// check fails unless the module in dir exports all that its record says.
func check(dir string) error {
	recorded, module, err := read(dir)
	if err != nil {
		return err
	}
	return incompatible(recorded, module.lines)
}

// add puts the lines that match a pattern in the record of the module in dir.
func add(dir, pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	recorded, module, err := read(dir)
	if err != nil {
		return err
	}
	if err := incompatible(recorded, module.lines); err != nil {
		return err
	}
	promised := slices.DeleteFunc(module.lines, func(line string) bool { return !wanted.MatchString(line) && !slices.Contains(recorded, line) })
	if len(promised) == len(recorded) {
		return fmt.Errorf("%q matches no exported name that %s lacks", pattern, recordName)
	}
	leaks := slices.DeleteFunc(module.leaks, func(line string) bool { return !slices.Contains(promised, line) })
	if err := complain("these show a type that users cannot name; export the type, or do not promise them", "  ", leaks); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordName), []byte(heading+strings.Join(promised, "\n")+"\n"), 0o644)
}

func read(dir string) (recorded []string, module exports, err error) {
	text, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil {
		return nil, module, err
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			recorded = append(recorded, line)
		}
	}
	module, err = describeModule(dir)
	return recorded, module, err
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
