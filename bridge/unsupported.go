//go:build !linux

package bridge

import (
	"context"
	"errors"
	"io"

	"github.com/ibfab/ibfab/fabric/topo"
)

var errUnsupported = errors.New("real programs run only on Linux, whose devices they expect; use a Linux container or virtual machine")

// Server serves real programs on a fabric. It exists only on Linux.
type Server struct{}

// New fails on this system.
func New(Nodes, Options) (*Server, error) { return nil, errUnsupported }

// Configure fails on this system.
func (*Server) Configure(context.Context, io.Writer) error { return errUnsupported }

// StartOpenSM fails on this system.
func (*Server) StartOpenSM(context.Context, OpenSM) error { return errUnsupported }

// Serve fails on this system.
func (*Server) Serve(context.Context) error { return errUnsupported }

// Run fails on this system.
func (*Server) Run(context.Context, Program) (int, error) { return 0, errUnsupported }

// EndProgramsOn does nothing on this system.
func (*Server) EndProgramsOn(topo.NodeIndex) {}

// Close does nothing on this system.
func (*Server) Close() error { return nil }

// Client is a connection to a [Server]. It exists only on Linux.
type Client struct{}

// Dial fails on this system.
func Dial(context.Context, string) (*Client, error) { return nil, errUnsupported }

// Command fails on this system.
func (*Client) Command(string, io.Writer) error { return errUnsupported }

// Exec fails on this system.
func (*Client) Exec(Program) error { return errUnsupported }

// Close does nothing on this system.
func (*Client) Close() error { return nil }
