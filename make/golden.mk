.PHONY: golden fuzz-scenarios

# Renews the library's pinned digests and the tables of docs/scenarios.md. Review the difference before committing it.
golden:
	go test ./scenarios -run '^(TestLibrary|TestReferencePage)$$' -count 1 -update

FUZZ_TIME ?= 3m

# Each is PACKAGE:TARGET.
SCENARIO_FUZZERS := scenarios:FuzzParse scenarios:FuzzMatcher scenarios/internal/spec:FuzzValueIsReadBack \
	scenarios/internal/steps:FuzzSelector internal/unit:FuzzQuantity cmd/internal/report:FuzzResult cmd/ibfab:FuzzPerfFlags \
	cmd/internal/experiment:FuzzShard cmd/internal/experiment:FuzzThreshold cmd/internal/experiment:FuzzFirstDifference

fuzz-scenarios:
	set -e; for f in $(SCENARIO_FUZZERS); do \
		go test ./$${f%:*} -run '^$$' -fuzz "^$${f#*:}\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s; \
	done
