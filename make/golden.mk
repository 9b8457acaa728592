.PHONY: golden

# Renews the library's pinned digests and the tables of docs/scenarios.md, and adds to the command's promises.
# Review the difference before committing it.
golden:
	go test ./scenarios -run '^(TestLibrary|TestReferencePage)$$' -count 1 -update
	go test ./cmd/ibfab -run '^TestPromisesAreKept$$' -count 1 -update
