.PHONY: dist check-portable check-digests

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST_ARCHS ?= amd64 arm64
# Without cgo a binary is static, and another platform needs no C compiler.
CROSS := CGO_ENABLED=0 go

# Where git can name the commit, "ibfab version" is to, even if the machine's GOFLAGS turn that off.
STAMPED := $(shell go env GOFLAGS) $(shell git rev-parse HEAD >/dev/null 2>&1 && echo -buildvcs=true)
build dist: export GOFLAGS := $(STAMPED)

# An archive for each processor. Its times and owners are fixed, so that a commit always gives the same bytes.
dist: $(DIST_ARCHS:%=dist-%)
	cd dist && sha256sum ibfab-$(VERSION)-*.tar.gz > SHA256SUMS

dist-%: NAME = ibfab-$(VERSION)-linux-$*
dist-%: build
	rm -rf dist/$(NAME)
	mkdir -p dist/$(NAME)/completions
	GOOS=linux GOARCH=$* $(CROSS) build -trimpath -ldflags='-s -w' -o dist/$(NAME)/ibfab ./cmd/ibfab
	cp -R LICENSE README.md docs dist/$(NAME)
	GOOS=linux GOARCH=$* CGO_ENABLED=0 make/licenses.sh > dist/$(NAME)/LICENSE.third-party
	bin/ibfab completion bash > dist/$(NAME)/completions/ibfab.bash
	bin/ibfab completion zsh > dist/$(NAME)/completions/_ibfab
	bin/ibfab completion fish > dist/$(NAME)/completions/ibfab.fish
	tar -C dist -czf dist/$(NAME).tar.gz --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX \
		--mtime=@$$(git log -1 --format=%ct 2>/dev/null || echo 0) $(NAME)
	rm -r dist/$(NAME)

# The simulator, though not the bridge to real programs, is for these systems too. Unoptimised, it compiles sooner.
check-portable:
	GOOS=darwin GOARCH=arm64 $(CROSS) build -gcflags='all=-N -l' -o /dev/null ./cmd/ibfab
	GOOS=windows GOARCH=amd64 $(CROSS) build -gcflags='all=-N -l' -o /dev/null ./cmd/ibfab

# The library's pinned digests must hold where the compiler fuses floating-point operations, and on another processor.
# This needs an amd64 machine with AVX2, and Debian's qemu-user. The scenarios that run real programs have no digest.
PINNED = ^TestLibrary$$/^($(subst $() ,|,$(basename $(notdir $(wildcard scenarios/testdata/digests/*.txt)))))$$

check-digests:
	GOARCH=amd64 GOAMD64=v3 $(CROSS) test -trimpath -count 1 -run '$(PINNED)' ./scenarios
	GOARCH=arm64 $(CROSS) test -trimpath -count 1 -timeout 1h -exec qemu-aarch64 -run '$(PINNED)' ./scenarios
