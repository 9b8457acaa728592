package output

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/ibfab/ibfab/cmd/internal/report"
)

// Print gives write the standard output, behind a buffer.
func Print(write func(io.Writer) error) error { return writeWhole("-", write) }

// PrintText writes a text to standard output.
func PrintText(text string) error { return Print(Text(text)) }

// Text returns a function that writes a text.
func Text(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func writeWhole(path string, write func(io.Writer) error) error {
	file, err := create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	return file.Fill(write)
}

// Notice prints a line on standard error. It escapes whatever would steer a terminal.
func Notice(format string, args ...any) {
	_, _ = fmt.Fprintln(os.Stderr, "ibfab:", report.Plain(fmt.Sprintf(format, args...))) // There is nowhere to report a failure.
}

// Warn prints warnings on standard error.
func Warn(warnings ...error) {
	for _, warning := range warnings {
		Notice("warning: %v", warning)
	}
}

// WarnOnce returns a function that prints each warning only the first time. Several goroutines may call it.
func WarnOnce() func(error) {
	var printed sync.Map
	return func(warning error) {
		if _, before := printed.LoadOrStore(warning.Error(), true); !before {
			Warn(warning)
		}
	}
}
