.PHONY: fuzz

FUZZ_IN ?= ./...
FUZZ_TIME ?= 3m

# Runs each fuzz target of the packages FUZZ_IN in turn. An input that fails is written to its package's testdata.
fuzz:
	@set -e; for package in $$(go list $(FUZZ_IN)); do \
		targets=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$package: $$target"; \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x; \
		done; \
	done
