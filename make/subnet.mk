.PHONY: bench-subnet check-subnet

# The figures of docs/subnet.md.
bench-subnet:
	go test -p 1 -run '^$$' -bench 'BringUp|FullSubnet' -benchtime 3x ./mad/sm ./fabric/route

# Longer runs of the tests that draw partition files for OpenSM, and faults for the subnet manager.
check-subnet:
	IBFAB_REQUIRE=programs go test -run KeysThatOpenSMGives ./fabric/route -confs 200
	go test -timeout 1h -run RecoversFromAnyFaults ./mad/sm -rapid.checks 5000
