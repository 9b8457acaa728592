.PHONY: bench-bridge bench-virtual

# The figures of docs/from-ibsim.md.
bench-bridge:
	go test -run '^$$' -bench SubnetUpBesideIbsim -benchtime 5x ./cmd/ibfab

# The table of docs/virtual-time.md.
bench-virtual:
	go test ./scenarios -run '^$$' -bench 'Failover|OpenSMHour' -benchtime 5x
