.PHONY: validation

# Writes docs/validation.md and its plot.
validation:
	go run ./cmd/internal/validate docs
