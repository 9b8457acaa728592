package scenarios_test

import "testing"

func TestScenariosWithRealPrograms(t *testing.T) {
	needRealPrograms(t)
	requireFolderPasses(t, "testdata/programs")
}
