package steps_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImpossibleTrafficIsRefusedAtItsLine(t *testing.T) {
	const ping, stream = "steps:\n  - id: x\n    do: pingpong\n    from: a\n    to: b\n    ", "steps:\n  - id: x\n    do: stream\n    "
	for text, want := range map[string]string{
		ping + "transport: ud\n    op: write":                 `test.yaml:10:.*UD can only send`,
		ping + "transport: uc\n    op: read":                  `test.yaml:10:.*UC has no reads`,
		ping + "transport: ud\n    mtu: 1KiB\n    size: 2KiB": `test.yaml:11:(?s).*does not fit the MTU.*at most 1024`,
		ping + "op: atomic\n    size: 4B":                     `test.yaml:10:.*8 bytes`,
		ping + "op: write\n    size: 0B":                      `test.yaml:10:.*no bytes`,
		ping + "inline: 913B":                                 `test.yaml:9:(?s).*at most 912`,
		ping + "mtu: 1500B":                                   `test.yaml:9:.*no MTU has 1500`,
		ping + "size: 2GiB":                                   `test.yaml:9:.*out of range`,
		ping + "retries: 8":                                   `test.yaml:9:.*0 to 7`,
		ping + "timeout: 14":                                  `test.yaml:9:.*no unit`,
		stream + "to: switch.first":                           `test.yaml:7:.*is a switch`,
		stream + "from: a\n    to: a":                         `test.yaml:8:.*the source itself`,
		stream + "count: 1\n    for: 1s":                      `test.yaml:8:.*cannot go with "count"`,
		stream + "offset: 1":                                  `test.yaml:7:.*only the pattern shift`,
		stream + "pattern: shift\n    offset: 2":              `test.yaml:8:.*send to itself`,
		stream + "to: a\n    pattern: permutation":            `test.yaml:8:.*2 sources`,
		stream + "group: broadcast\n    to: a":                `test.yaml:8:.*cannot go with "group"`,
		stream + "group: ff12::1\n    transport: rc":          `test.yaml:8:.*only datagrams`,
		stream + "group: ff12::1\n    op: write":              `test.yaml:8:.*UD can only send`,
		stream + "group: ff12::1\n    qps: 2":                 `test.yaml:8:.*one QP`,
		stream + "group: ff12::1\n    connect: cm":            `test.yaml:8:.*no connections`,
		"nodes: [{pcie: 3x7}]":                                `test.yaml:4:.*as in 3x8`,
		"nodes: [{pcie_payload: 200B}]":                       `test.yaml:4:.*power of two`,
		"nodes: [{adapter: cx9}]":                             `test.yaml:4:.*cx9`,
	} {
		_, err := parseOnStar(text)
		if assert.Error(t, err, text) {
			assert.Regexp(t, want, err.Error())
		}
	}
}
