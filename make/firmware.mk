.PHONY: bench-firmware oracle

# The figures of docs/firmware.md.
bench-firmware:
	go test -p 1 -run '^$$' -bench 'LargeTransfer|TransfersAtOnce' -benchtime 5x ./cmd/ibfab ./scenarios/testbed ./mad

# Compares random drills with Linux's own MAD code, 25 times as many as the tests do.
oracle:
	IBFAB_REQUIRE=shared,programs go test -timeout 1h -run MatchLinux ./scenarios/drill -seeds 5000
