.PHONY: bench-bridge

# The figures of docs/from-ibsim.md.
bench-bridge:
	go test -run '^$$' -bench SubnetUpBesideIbsim -benchtime 5x ./cmd/ibfab
