package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
)

// Build says which source a program was made from.
type Build struct {
	version string
	commit  string // It is empty if the go command did not record it.
}

const unversioned = "(devel)"

// ThisBuild describes the running program.
func ThisBuild() Build { return buildFrom(debug.ReadBuildInfo()) }

// "go install MODULE@COMMIT" builds without a checkout, but the module's version then ends with a time and the commit.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

func buildFrom(info *debug.BuildInfo, known bool) Build {
	if !known {
		return Build{version: unversioned}
	}
	b := Build{version: cmp.Or(info.Main.Version, unversioned)}
	if match := pseudoVersion.FindStringSubmatch(b.version); match != nil {
		b.commit = match[1]
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.commit = setting.Value
		}
	}
	return b
}

// Versioned reports whether the go command has recorded a version.
func (b Build) Versioned() bool { return b.version != unversioned }

// Release names the source. It leaves out the compiler and the platform, which do not change a result.
func (b Build) Release() string {
	return fmt.Sprintf("%s, commit %s", b.version, cmp.Or(b.commit, "unknown"))
}

// String names the source, the compiler and the platform.
func (b Build) String() string {
	return fmt.Sprintf("%s, %s %s/%s", b.Release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
