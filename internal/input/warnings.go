package input

import "slices"

// maxWarnings keeps a file that is odd on every line from burying the result.
const maxWarnings = 20

// Warnings gathers the oddities that a reader tolerates. The zero value is empty.
type Warnings struct {
	kept    []error
	dropped int
	first   Position // Of the first that was dropped.
}

// Add records a warning, or only counts it if there are many already.
func (w *Warnings) Add(warning *Error) {
	if len(w.kept) < maxWarnings {
		w.kept = append(w.kept, warning)
	} else if w.dropped++; w.dropped == 1 {
		w.first = warning.Position
	}
}

// Len returns how many warnings were added.
func (w *Warnings) Len() int { return len(w.kept) + w.dropped }

// List returns the warnings in order. If some were dropped, the last says how many.
func (w *Warnings) List() []error {
	list := slices.Clone(w.kept)
	if w.dropped > 0 {
		list = append(list, w.first.Errorf("%d more warnings are not shown", w.dropped).Remedy("mend those above to see them"))
	}
	return list
}
