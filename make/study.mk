.PHONY: picture bench-topology

# The README's picture: the sequence chart in the report of the scenario lost-ack.
picture: build
	bin/ibfab run lost-ack --html bin/lost-ack.html
	sed -n '/^<figure class="sequence">$$/,/^<\/svg>$$/p' bin/lost-ack.html | sed 1d > docs/lost-ack.svg

# The figures of docs/topologies.md.
bench-topology:
	go test ./fabric/topo -run '^$$' -bench ReadFatTree
