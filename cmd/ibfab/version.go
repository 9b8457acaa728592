package main

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// build says which source a program was made from.
type build struct {
	version string
	commit  string // Empty if the go command did not record it.
}

const unversioned = "(devel)"

var thisBuild = buildFrom(debug.ReadBuildInfo())

func init() {
	root.Version = fmt.Sprintf("%s, %s %s/%s", thisBuild.release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("ibfab {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the commit that it was built from",
		Example: "  ibfab version",
		Args:    needs("no arguments", cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if thisBuild.version == unversioned {
				cmd.PrintErrln(`ibfab: Go recorded no commit; in a git clone, "make build" or "go install -buildvcs=true ./cmd/ibfab" has it do so`)
			}
			return writeText("-", "ibfab "+root.Version+"\n")
		},
	})
}

// What "go install MODULE@COMMIT" builds has no checkout, but its version ends with a time and the commit.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

func buildFrom(info *debug.BuildInfo, known bool) build {
	if !known {
		return build{version: unversioned}
	}
	b := build{version: cmp.Or(info.Main.Version, unversioned)}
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

// release leaves out the compiler and the platform, which do not change a result.
func (b build) release() string {
	return fmt.Sprintf("%s, commit %s", b.version, cmp.Or(b.commit, "unknown"))
}
