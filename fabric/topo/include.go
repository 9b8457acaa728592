package topo

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/ibfab/ibfab/internal/input"
)

const (
	maxIncludeDepth = 16
	// maxIncludes stops files that include each other many times over, at every depth.
	maxIncludes = 1 << 16
)

func (r *reader) readInclude(c *cursor) error {
	name, err := c.quoted("the file to include")
	if err != nil {
		return err
	}
	if err := c.end(); err != nil {
		return err
	}
	path, info, err := findIncluded(name, r.at.File)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return refuse("there is no file %q to include", name).Remedy("put it beside this file, or in the working directory")
	case slices.ContainsFunc(r.open, func(open os.FileInfo) bool { return os.SameFile(open, info) }):
		return refuse("%q includes itself, by way of this line", path).Remedy("remove the include")
	case len(r.open) > maxIncludeDepth:
		return refuse("includes are nested more than %d deep", maxIncludeDepth).Remedy("include the files side by side")
	case len(r.files) > maxIncludes || int64(r.bytesRead)+info.Size() > maxFileBytes:
		return refuse("the includes pass the limit of %d files or %d bytes", maxIncludes, maxFileBytes).Remedy("include fewer")
	}
	text, err := input.ReadFile(path, maxFileBytes)
	if err != nil {
		return err
	}
	if form, _ := detectForm(string(text), maxIgnored); form != nil {
		return refuse("%q is in the form of %s, which cannot be included", path, form.name).
			Remedy("turn it into records with ibfab topo export, and include those")
	}
	r.open = append(r.open, info)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.readLines(path, string(text))
}

// findIncluded looks beside the including file, and then where ibsim does: in the working directory.
func findIncluded(name, includer string) (string, os.FileInfo, error) {
	if !filepath.IsAbs(name) {
		beside := filepath.Join(filepath.Dir(includer), name)
		if info, err := os.Stat(beside); err == nil {
			return beside, info, nil
		}
	}
	info, err := os.Stat(name)
	return name, info, err
}
