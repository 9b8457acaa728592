.PHONY: bench-bridge fuzz-bridge

# The figures of docs/from-ibsim.md.
bench-bridge:
	go test -run '^$$' -bench SubnetUpBesideIbsim -benchtime 5x ./cmd/ibfab

# The console's commands, and what a program says to its devices and to the simulated clock.
fuzz-bridge:
	for package in console . clock; do \
		go test ./internal/bridge/$$package -run '^$$' -fuzz . -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s || exit; \
	done
