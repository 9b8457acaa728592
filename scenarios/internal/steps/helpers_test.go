package steps_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

func parseOnStar(text string) (*scenarios.Scenario, error) {
	return scenarios.Parse("test.yaml", []byte("version: 1\ndescription: A test.\ntopology: {star: [a, b]}\n"+text), scenarios.Options{})
}

func runOnStar(tb testing.TB, text string, options scenarios.RunOptions) *scenarios.Result {
	tb.Helper()
	s, err := parseOnStar(text)
	require.NoError(tb, err)
	result, err := s.Points()[0].Run(tb.Context(), options)
	require.NoError(tb, err)
	require.True(tb, result.Passed, "%+v", result.Failures())
	return result
}
