package bridge

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/cc"
	"github.com/ibfab/ibfab/bridge/internal/network"
	"github.com/ibfab/ibfab/fabric/topo"
)

const (
	// programFolder, within the server's folder, comes first on a program's PATH. It holds ssh.
	programFolder = "bin"
	// sharedFolder, beside it, holds what programs would keep in /dev/shm, and Open MPI in /tmp. preload/netshm.c has the same name.
	sharedFolder = "shared"
)

// sessionVariables tell Open MPI where to keep its files. It names them by host and process id, which on the virtual
// clock are the same in two runs.
var sessionVariables = []string{
	"OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_btl_vader_backing_directory",
	"OMPI_MCA_osc_sm_backing_directory", "OMPI_MCA_osc_rdma_backing_directory",
}

// mpiDefaults are variables that a program gets unless its user has set them.
var mpiDefaults = [][2]string{
	// Debian's configuration of Open MPI turns off uct, ofi and openib, which leaves TCP. That would take no simulated time
	// and cross no link, so openib is turned on again.
	{"OMPI_MCA_btl", "^uct,ofi"},
	{"OMPI_MCA_btl_openib_allow_ib", "1"},
	// UCX puts the ids of System V's shared memory in its packets, and the kernel gives out other ids in each run.
	{"UCX_TLS", "^sysv"},
}

// openNetwork prepares the network between the simulated hosts.
func (s *Server) openNetwork() (err error) {
	powered := func(node *topo.Node) bool { return s.fabric.Node(node.Index()).Powered() }
	if s.network, err = network.New(network.NewDirectory(s.fabric.Topology()), s.folder.handle, powered); err != nil {
		return err
	}
	ssh, err := cc.BuildProgram("ssh", network.SSHSource(), s.folder.path)
	if err != nil {
		return err
	}
	for _, name := range []string{programFolder, sharedFolder} {
		if err := os.Mkdir(filepath.Join(s.folder.path, name), 0o700); err != nil {
			return err
		}
	}
	return os.Symlink(ssh, filepath.Join(s.folder.path, programFolder, "ssh"))
}

func (s *Server) directory() *network.Directory { return s.network.Directory }

// bootIDPath is the file by which UCX and NCCL tell whether two processes are on one machine, and may share memory.
const bootIDPath = "/proc/sys/kernel/random/boot_id"

// bootID returns a UUID that ends with the GUID of the host's first node.
func bootID(node *topo.Node) string {
	if node.Host() != nil {
		node = node.Host().Adapters[0]
	}
	digits := fmt.Sprintf("%016x", uint64(node.GUID()))
	return "00000000-0000-4000-" + digits[:4] + "-" + digits[4:]
}

// selectNode returns the node of a selector, or of an address, which is how ssh names one.
func (s *Server) selectNode(selector string) (*topo.Node, error) {
	if address, err := netip.ParseAddr(selector); err == nil && s.network != nil {
		if end, ok := s.network.Endpoint(address); ok {
			return s.fabric.Topology().Node(end.Node), nil
		}
	}
	return s.fabric.Topology().SelectOne(selector)
}

func (s *Server) serveNetwork(c *conn, body []byte) bool {
	selector, call, _ := bytes.Cut(body, []byte{0})
	if c.place(string(selector)) != nil {
		c.reply(unix.ENODEV, nil)
		return true
	}
	reply, errno, ok := s.network.Serve(c.adapter.node, call)
	c.reply(errno, reply)
	return ok
}

// withNetwork adds to an environment what the network needs. Outer is the folder of the server that it led to before.
func withNetwork(env []string, outer string) []string {
	folder, path := lookup(env, folderVariable), lookup(env, "PATH")
	if outer != "" {
		path = strings.Replace(path, filepath.Join(outer, programFolder)+":", "", 1)
	}
	for _, name := range sessionVariables {
		if value := lookup(env, name); value == "" || value == filepath.Join(outer, sharedFolder) {
			env = set(env, name, filepath.Join(folder, sharedFolder))
		}
	}
	for _, variable := range mpiDefaults {
		if name, value := variable[0], variable[1]; lookup(env, name) == "" {
			env = set(env, name, value)
		}
	}
	return set(env, "PATH", filepath.Join(folder, programFolder)+":"+path)
}
