package scenarios

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/library"
)

// Load reads the scenario in a file or, if there is no such file, the one of that name in the library.
func Load(pathOrName string, options Options) (*Scenario, error) {
	s, err := open(pathOrName)
	if err != nil {
		return nil, err
	}
	return s.complete(options)
}

// LoadAll is [Load] for several, each of which may also be a folder: that stands for the .yaml and .yml files in and
// below it, in the order of their paths. A variable in [Options.Set] need be in only one of the scenarios.
// The error joins those of all files.
func LoadAll(pathsOrNames []string, options Options) ([]*Scenario, error) {
	paths, err := expandFolders(pathsOrNames)
	if err != nil {
		return nil, err
	}
	var all []*Scenario
	var errs []error
	for _, path := range paths {
		s, err := open(path)
		if err == nil {
			all = append(all, s)
		}
		errs = append(errs, err)
	}
	nameApart(all)
	for _, s := range all {
		own := options.clone()
		maps.DeleteFunc(own.Set, func(name, _ string) bool {
			return !s.declares(name) && slices.ContainsFunc(all, func(other *Scenario) bool { return other.declares(name) })
		})
		_, err := s.complete(own)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return all, nil
}

func open(pathOrName string) (*Scenario, error) {
	info, err := os.Stat(pathOrName)
	if text, ok := library.Text(pathOrName); ok && (err != nil || info.IsDir()) {
		return parse(pathOrName, text)
	}
	if errors.Is(err, fs.ErrNotExist) && filepath.Ext(pathOrName) == "" && filepath.Base(pathOrName) == pathOrName {
		missing := input.Position{File: pathOrName}.Errorf("there is no such file, and the library has no such scenario")
		if nearest, ok := input.Nearest(pathOrName, library.Names()); ok {
			return nil, missing.Remedy("did you mean %q?", nearest)
		}
		return nil, missing.Remedy(`"ibfab list" shows the library`)
	}
	text, err := input.ReadFile(pathOrName, spec.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(pathOrName, text)
}

// expandFolders lists each file once.
func expandFolders(args []string) (paths []string, err error) {
	listed := map[string]bool{}
	for _, arg := range args {
		found := []string{arg}
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			if found, err = scenariosIn(arg); err != nil {
				return nil, err
			}
		}
		for _, path := range found {
			if clean := filepath.Clean(path); !listed[clean] {
				listed[clean], paths = true, append(paths, path)
			}
		}
	}
	return paths, nil
}

func scenariosIn(folder string) (paths []string, err error) {
	paths, err = input.FilesBelow(folder, ".yaml", ".yml")
	if _, inLibrary := library.Text(folder); inLibrary && len(paths) == 0 {
		return []string{folder}, err
	}
	if err == nil && len(paths) == 0 {
		err = input.Position{File: folder}.Errorf("the folder holds no scenario").Remedy("their names must end in .yaml or .yml")
	}
	return paths, err
}

// nameApart calls scenarios by their paths where their names alone would be the same.
func nameApart(all []*Scenario) {
	uses := map[string]int{}
	for _, s := range all {
		uses[s.name]++
	}
	for _, s := range all {
		if uses[s.name] > 1 {
			s.name = filepath.ToSlash(filepath.Clean(s.path))
		}
	}
}
