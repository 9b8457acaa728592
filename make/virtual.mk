.PHONY: bench-virtual

# The table of docs/virtual-time.md.
bench-virtual:
	go test ./scenarios -run '^$$' -bench 'Failover|OpenSMHour' -benchtime 5x
