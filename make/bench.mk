.PHONY: bench

# The table of docs/performance.md. BENCH takes flags, as in: make bench BENCH='-only 1,024 -rounds 3'
bench: build
	go build -o bin/ ./internal/yardstick ./internal/bench
	bin/bench $(BENCH)
