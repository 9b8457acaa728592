package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionNamesTheCommit(t *testing.T) {
	const commit, pseudo = "0f972db1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e6f7", "v0.0.0-20261225094000-0f972db1c2d3"
	checkout := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: commit}}
	for want, info := range map[string]debug.BuildInfo{
		"v1.0.0, commit " + commit:          {Main: debug.Module{Version: "v1.0.0"}, Settings: checkout},
		pseudo + "+dirty, commit " + commit: {Main: debug.Module{Version: pseudo + "+dirty"}, Settings: checkout},
		pseudo + ", commit 0f972db1c2d3":    {Main: debug.Module{Version: pseudo}},
		"(devel), commit unknown":           {},
	} {
		assert.Equal(t, want, buildFrom(&info, true).Release())
	}
}
