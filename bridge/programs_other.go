//go:build !linux

package bridge

import (
	"context"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// Programs runs real programs on simulated time. It exists only on Linux.
type Programs struct{}

// NewPrograms fails on this system.
func NewPrograms(context.Context, Nodes, func(error)) (*Programs, error) {
	return nil, errUnsupported
}

// Folder returns "" on this system.
func (*Programs) Folder() string { return "" }

// OnWrite does nothing on this system.
func (*Programs) OnWrite(func(topo.NodeIndex, *wire.MAD)) {}

// Start fails on this system.
func (*Programs) Start(Program, func(int, error)) error { return errUnsupported }

// StartOpenSM fails on this system.
func (*Programs) StartOpenSM(OpenSM, func(), func(int, error)) error { return errUnsupported }

// SetPartitions fails on this system.
func (*Programs) SetPartitions([]byte, func(error)) error { return errUnsupported }

// KillNode does nothing on this system.
func (*Programs) KillNode(topo.NodeIndex) {}

// Close does nothing on this system.
func (*Programs) Close() error { return nil }
