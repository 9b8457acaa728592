// Package library holds the example scenarios that are built into the program.
// Each is a commented YAML file, on a generated topology, and is meant to be copied and edited.
package library

import (
	"embed"
	"strings"
)

//go:embed *.yaml
var files embed.FS

const suffix = ".yaml"

// Names lists the scenarios in alphabetical order.
func Names() []string {
	entries, _ := files.ReadDir(".") // The root of an embedded tree is always there.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), suffix)
	}
	return names
}

// Text returns the file of a scenario, if there is one of that name.
func Text(name string) ([]byte, bool) {
	text, err := files.ReadFile(name + suffix)
	return text, err == nil
}
