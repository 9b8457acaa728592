.PHONY: golden fuzz-scenarios

# Renews the library's pinned digests and the tables of docs/scenarios.md. Review the difference before committing it.
golden:
	go test ./scenarios -run '^(TestLibrary|TestReferencePage)$$' -count 1 -update

FUZZ_TIME ?= 3m

fuzz-scenarios:
	go test ./scenarios -run '^$$' -fuzz '^FuzzParse$$' -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s
	go test ./scenarios/internal/spec -run '^$$' -fuzz '^FuzzValueIsReadBack$$' -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s
