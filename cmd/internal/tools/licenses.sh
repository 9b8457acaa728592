#!/bin/sh
# Prints the licences of Go and of each module that is linked into ibfab. They ask to travel with a binary.
set -eu

modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/ibfab)
printf 'Go %s\n%s\n' "$(go env GOROOT)" "$modules" | LC_ALL=C sort -u | while read -r module dir; do
	files=$(find "$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | LC_ALL=C sort)
	if [ -z "$files" ]; then
		echo "$0: $module has no licence file in $dir" >&2
		exit 1
	fi
	printf '%s\n' "$files" | while read -r file; do
		printf '==== %s: %s\n\n' "$module" "${file##*/}"
		cat "$file"
		echo
	done
done
