package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/console"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/input"
)

// command carries out a client's line, and answers when any wait that it asks for is over.
func (s *Server) command(c *conn, line string) {
	output, wait, err := s.console.Execute(line)
	switch engine := s.fabric.Engine(); {
	case err != nil:
		c.reply(unix.EINVAL, []byte(err.Error()))
	case wait > 0:
		engine.At(engine.Now().Add(wait), func() { c.reply(0, []byte(output)) })
	default:
		c.reply(0, []byte(output))
	}
}

// Configure carries out the console commands in the topology's file, and serves while they wait.
// It stops at the first that fails.
func (s *Server) Configure(ctx context.Context, output io.Writer) error {
	s.preparing = true
	for _, command := range s.fabric.Topology().Commands() {
		at := input.Position{File: command.File, Line: command.Line}
		err := console.Script(command.Text, func(line string) error {
			text, wait, err := s.console.Execute(line)
			if err != nil {
				return err
			}
			if _, err := io.WriteString(output, text); err != nil || wait == 0 {
				return err
			}
			engine, over := s.fabric.Engine(), false
			engine.At(engine.Now().Add(wait), func() { over = true })
			return s.serve(ctx, func() bool { return over })
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return at.Locate(err)
		}
	}
	return nil
}

// consoleHost is what the console needs of a server.
type consoleHost struct{ *Server }

func (h consoleHost) Quit() { h.quit = true }

func (h consoleHost) SetPower(node topo.NodeIndex, on bool) {
	if h.options.SetPower != nil {
		h.options.SetPower(node, on)
	} else if h.fabric.SetPower(node, on) && !on {
		h.EndProgramsOn(node)
	}
}

func (h consoleHost) ArmFault(text string) (undo func(), err error) {
	if h.options.ArmFault == nil {
		return nil, errors.New("this fabric was not started from a scenario, so it takes no faults as YAML")
	}
	return h.options.ArmFault(text)
}

// Attached lists the processes that have a device open, by process id.
func (h consoleHost) Attached() []console.Client {
	var attached []console.Client
	for _, pid := range slices.Sorted(maps.Keys(h.clients)) {
		seen := map[*adapter]int{}
		for _, c := range h.clients[pid].conns {
			if c.device == nil {
				continue
			}
			if _, ok := seen[c.adapter]; !ok {
				seen[c.adapter] = len(attached)
				name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // It may have ended, and left the device to a child.
				attached = append(attached, console.Client{PID: pid, Name: strings.TrimSpace(string(name)), Node: c.adapter.node})
			}
			if _, isSM := c.device.(issm); isSM {
				attached[seen[c.adapter]].IsSM = true
			}
		}
	}
	return attached
}

// Disconnect closes a client's devices, which ends it at its next read.
func (h consoleHost) Disconnect(client console.Client) {
	for _, c := range slices.Clone(h.clients[client.PID].conns) {
		if c.device != nil && c.adapter.node == client.Node {
			c.close()
		}
	}
}
