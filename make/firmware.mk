.PHONY: bench-firmware oracle fuzz-firmware

# The figures of docs/firmware.md.
bench-firmware:
	go test -p 1 -run '^$$' -bench 'LargeTransfer|TransfersAtOnce' -benchtime 5x ./cmd/ibfab ./scenarios/testbed ./mad

# Compares random drills with Linux's own MAD code, 25 times as many as the tests do.
oracle:
	IBFAB_REQUIRE=shared,programs go test -timeout 1h -run MatchLinux ./scenarios/drill -seeds 5000

# By default Go may spend a minute on shortening each new input, and none on fuzzing.
FUZZ = go test -run '^$$' -fuzztime $(FUZZ_TIME) -fuzzminimizetime 20x -fuzz

fuzz-firmware:
	$(FUZZ) FuzzDecodePacket ./fabric/wire
	$(FUZZ) FuzzPacketRoundTrip ./fabric/wire
	$(FUZZ) FuzzReceive ./mad
	$(FUZZ) FuzzNode ./scenarios/testbed
	$(FUZZ) FuzzDrill ./scenarios/drill
