package input

import (
	"os"
	"path/filepath"
	"strings"
)

// IsDescriptor reports whether a path names a file that this process has open, as a pipe or a shell's <(...) does.
func IsDescriptor(path string) bool {
	return path == os.Stdin.Name() || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// Folder returns where the files that a file names are looked for. One that came through a pipe has no folder of its own.
func Folder(path string) string {
	if IsDescriptor(path) {
		return "."
	}
	return filepath.Dir(path)
}
