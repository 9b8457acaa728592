// Package testenv finds what some tests need from outside the repository: optional programs, and a folder of
// other people's topologies and captures that cannot be distributed with it.
//
// A test that lacks one is skipped with the reason, unless IBFAB_REQUIRE lists "programs" or "shared",
// as CI does so that nothing is skipped unnoticed.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Root returns the top folder of the repository.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			tb.Fatal("no go.mod above the test's folder")
		}
		dir = parent
	}
}

// Shared returns the path of a file in the folder "shared" beside the repository.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	path := filepath.Join(filepath.Dir(Root(tb)), "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		missing(tb, "shared", fmt.Sprintf("needs %s, which is not distributed with ibfab", path))
	}
	return path
}

// Program returns the path of a program that the named Debian package installs.
func Program(tb testing.TB, name, debianPackage string) string {
	tb.Helper()
	// Debian puts fabric tools in /usr/sbin, which only root has on the PATH. So each bin stands for its sbin too.
	candidates := []string{name}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(dir) == "bin" {
			candidates = append(candidates, filepath.Join(dir, "..", "sbin", name))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	missing(tb, "programs", fmt.Sprintf("needs %s (Debian package %s)", name, debianPackage))
	return ""
}

func missing(tb testing.TB, kind, reason string) {
	tb.Helper()
	if strings.Contains(os.Getenv("IBFAB_REQUIRE"), kind) {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}
