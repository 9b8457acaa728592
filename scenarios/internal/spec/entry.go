package spec

import (
	"fmt"
	"strings"
	"unicode"
)

// MaxEntries bounds each of the lists of steps, faults and expectations.
const MaxEntries = 10_000

// ID is the type of the id of a step or a fault.
var ID = Scalar("a name", func(text string) (string, error) {
	if strings.TrimSpace(text) == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%q cannot be an id; write a short name on one line", text)
	}
	return text, nil
})

// CheckEntry checks that a list has room for one more entry, and that its id is new.
func CheckEntry(v *Value, what string, earlier int, idTaken bool) error {
	if idTaken {
		return v.Get("id").Errorf("another %s is called %q", what, v.Get("id").String()).Remedy("give each its own id")
	}
	if earlier >= MaxEntries {
		return v.Errorf("there are more than %d %ss", MaxEntries, what).Remedy("split the scenario, or use a sweep")
	}
	return nil
}
