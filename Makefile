LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)

.PHONY: build demo test race vet lint lint-tool clean

build:
	go build -o bin/ibfab ./cmd/ibfab

demo: build
	bin/ibfab run large-transfer

test:
	go test ./...

# The tests in which nodes run on several threads.
race:
	go test -race -run 'Threads|EveryEngine|BrokenInvariant$$' ./sim ./fabric ./scenarios -rapid.checks 20

vet:
	go vet ./...

lint: $(LINT)
	$(LINT) run ./...

lint-tool: $(LINT)

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

clean:
	rm -rf bin dist

-include $(wildcard make/*.mk)
