.PHONY: bench-firmware oracle fuzz-firmware

# The figures of docs/firmware.md.
bench-firmware:
	go test -p 1 -run '^$$' -bench 'LargeTransfer|TransfersAtOnce' -benchtime 5x ./cmd/ibfab ./scenarios/testbed ./mad

# Compares random drills with Linux's own MAD code, 25 times as many as the tests do.
oracle:
	IBFAB_REQUIRE=shared,programs go test -timeout 1h -run MatchLinux ./scenarios/drill -seeds 5000

fuzz-firmware:
	go test -run '^$$' -fuzz FuzzReceive -fuzztime 1m ./mad
	go test -run '^$$' -fuzz FuzzNode -fuzztime 1m ./scenarios/testbed
	go test -run '^$$' -fuzz FuzzDrill -fuzztime 1m ./scenarios/drill
