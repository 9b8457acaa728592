.PHONY: api check-api

# Fails unless the exported Go API is just what api.txt records.
check-api:
	go run ./internal/apirecord

# Records what has been added. It refuses an incompatible change without FORCE=yes.
api:
	go run ./internal/apirecord -write $(if $(filter yes,$(FORCE)),-force)
