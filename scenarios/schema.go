package scenarios

import (
	"encoding/json"
	"io"

	"github.com/ibfab/ibfab/scenarios/internal/director"
)

// WriteSchema writes the JSON Schema of scenario files. It admits every file that loads; some that it admits do not load,
// for it knows neither units nor a topology's nodes.
func WriteSchema(w io.Writer) error {
	schema := director.Blank().Keys().Schema()
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", "ibfab scenario"
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(schema)
}
