package report

import (
	"encoding/json"
	"io"

	"github.com/ibfab/ibfab/scenarios"
)

// JSON writes a report for programs.
func JSON(w io.Writer, r *scenarios.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
