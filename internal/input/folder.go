package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HasExtension reports whether a path ends in one of some lower-case extensions, in either case.
func HasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// FilesBelow lists the files in and below a folder that have one of some extensions. It leaves out hidden files and folders,
// such as an editor's locks and the "._" files that macOS adds to archives.
func FilesBelow(folder string, extensions ...string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		full, hidden := filepath.Join(folder, path), path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return Position{File: full}.Errorf("cannot read the folder: %v", err).Remedy("check its permissions")
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && HasExtension(path, extensions...):
			paths = append(paths, full)
		}
		return nil
	})
	return paths, err
}
