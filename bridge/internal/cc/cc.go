// Package cc compiles embedded C source into a shared library or a program in the user's cache, so that the module needs no cgo
// and installing it installs everything.
package cc

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Flags are given to the compiler for every file. Exceptions let a cancelled thread unwind. Null checks stay, because
// programs do pass null where libc's headers say that they do not.
var Flags = []string{"-fPIC", "-O2", "-std=gnu11", "-fvisibility=hidden", "-fno-delete-null-pointer-checks", "-fexceptions", "-pthread"}

// Build returns the path of the library made from the files at the top of source, and compiles it unless the cache has
// it. The path is fit for LD_PRELOAD. If the user has no cache that can hold it, it is made in the folder fallback.
func Build(name string, source fs.FS, fallback string) (string, error) {
	return build(name, ".so", source, fallback, "-shared")
}

// BuildProgram is [Build] for source that has a main function.
func BuildProgram(name string, source fs.FS, fallback string) (string, error) {
	return build(name, "", source, fallback)
}

func build(name, suffix string, source fs.FS, fallback string, flags ...string) (string, error) {
	digest, err := digestOf(source)
	if err != nil {
		return "", err
	}
	file := fmt.Sprintf("%s-%s-%x%s", name, runtime.GOARCH, digest[:8], suffix)
	library := filepath.Join(cmp.Or(cacheFolder(), fallback), file)
	if !fitsPreload(library) {
		return "", fmt.Errorf("LD_PRELOAD cannot name %s, which has a space or a colon; "+
			"set XDG_CACHE_HOME to a folder that has neither", library)
	}
	if info, err := os.Stat(library); err == nil && info.Size() > 0 {
		return library, nil
	}
	return library, compile(source, library, flags...)
}

func fitsPreload(path string) bool { return !strings.ContainsAny(path, " :") }

// cacheFolder returns a folder that can be written to, or "".
func cacheFolder() string {
	cache, err := os.UserCacheDir()
	if err != nil || !fitsPreload(cache) {
		return ""
	}
	dir := filepath.Join(cache, "ibfab")
	if os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	probe, err := os.MkdirTemp(dir, "probe-")
	if err != nil || os.Remove(probe) != nil {
		return ""
	}
	return dir
}

func digestOf(source fs.FS) ([]byte, error) {
	entries, err := fs.ReadDir(source, ".")
	if err != nil {
		return nil, err
	}
	all := fmt.Appendln(nil, Flags)
	for _, entry := range entries {
		text, err := fs.ReadFile(source, entry.Name())
		if err != nil {
			return nil, err
		}
		all = fmt.Appendf(all, "%s %d %s", entry.Name(), len(text), text)
	}
	digest := sha256.Sum256(all)
	return digest[:], nil
}

// compile works beside library and renames the result, so several processes may do it at once.
// A file of the source whose name ends in ".flags" has further arguments for the compiler.
func compile(source fs.FS, library string, extraFlags ...string) (err error) {
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(library), "build-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	units, err := fs.Glob(source, "*.c")
	if err := errors.Join(err, os.CopyFS(work, source)); err != nil {
		return err
	}
	flagFiles, _ := fs.Glob(source, "*.flags") // The pattern is valid.
	for _, name := range flagFiles {
		extraFlags = append(slices.Clip(extraFlags), "@"+name)
	}

	command := exec.Command(compiler[0], slices.Concat(compiler[1:], Flags, extraFlags, units, []string{"-o", "out.so", "-ldl"})...)
	command.Dir = work
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s cannot compile the preload library (%w); it needs glibc's headers, "+
			"which are in libc6-dev on Debian and glibc-devel on Fedora\n%s", compiler[0], err, output)
	}
	return os.Rename(filepath.Join(work, "out.so"), library)
}

// findCompiler returns a compiler's path, and any arguments that CC gives it.
func findCompiler() ([]string, error) {
	candidates := [][]string{{"cc"}, {"gcc"}, {"clang"}}
	if chosen := strings.Fields(os.Getenv("CC")); len(chosen) > 0 {
		candidates = [][]string{chosen}
	}
	for _, words := range candidates {
		if path, err := exec.LookPath(words[0]); err == nil {
			words[0], err = filepath.Abs(path)
			return words, err
		}
	}
	return nil, fmt.Errorf("real programs need a C compiler, once, to build the preload library, and %s is not found; "+
		`install one ("apt install gcc libc6-dev" or "dnf install gcc"), or name it in CC`, candidates[0][0])
}
