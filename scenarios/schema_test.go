package scenarios_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

// newValidator returns what an editor would say of a scenario's text.
func newValidator(t *testing.T) func(text []byte) error {
	t.Helper()
	var written bytes.Buffer
	require.NoError(t, scenarios.WriteSchema(&written))
	document, err := jsonschema.UnmarshalJSON(&written)
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return func(text []byte) error {
		var tree any
		require.NoError(t, yaml.Unmarshal(text, &tree))
		asJSON, err := json.Marshal(tree)
		require.NoError(t, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return schema.Validate(instance)
	}
}

func readAll(t *testing.T, pattern string) (texts [][]byte) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts = append(texts, text)
	}
	return texts
}

func TestSchemaAdmitsWhatLoads(t *testing.T) {
	validate := newValidator(t)
	check := func(t *testing.T, texts [][]byte) {
		t.Helper()
		for _, text := range texts {
			assert.NoError(t, validate(text), string(text))
		}
	}
	t.Run("library", func(t *testing.T) { check(t, libraryTexts()) })
	t.Run("version 1", func(t *testing.T) { check(t, readAll(t, "testdata/v1/*.yaml")) })
	t.Run("acceptance", func(t *testing.T) { check(t, readAll(t, testenv.Shared(t, "accept")+"/*/*.yaml")) })
}

func TestSchemaRefusesUnknownWords(t *testing.T) {
	validate := newValidator(t)
	for _, text := range []string{
		"topology: {star: [a]}",
		pair + "stpes: []",
		pair + "nodes: [{recv_queu: 64}]",
		pair + "subnet: {bring_up: instnat}",
		step + "{id: w, do: wiat}",
		step + "{id: w, do: wait}",
		step + "{id: w, do: wait, for: 1s, size: 1B}",
		faults + "{id: f, do: drop, by: 1s}",
		faults + "{id: f, do: drop, match: {rmpp.typ: ack}}",
		expect + "{metrik: bytes, of: bulk, is: 1B}",
	} {
		assert.Error(t, validate([]byte(text)), text)
	}
}
