package bridge

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
)

const (
	socketFile     = "ibfab.sock"
	folderVariable = "IBFAB_DIR"
	privatePrefix  = "private."
)

// folder holds a server's socket, skeletons and scratch files. Only its owner can enter it.
type folder struct {
	path string
	// handle is open on the folder. A server's is locked, which tells a live one from the remains of a killed one.
	handle *os.File
}

var validName = regexp.MustCompile(`^[\w.:@+-]{1,64}$`)

func folderOf(name string) (string, error) {
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a fabric; use up to 64 letters, digits and any of _.:@+-", name)
	}
	return filepath.Abs(filepath.Join(os.TempDir(), fmt.Sprintf("ibfab-%d-%s", os.Geteuid(), url.QueryEscape(name))))
}

// claimFolder makes the empty folder of a new server. Without a name it is one that nobody else can guess.
func claimFolder(name string) (*folder, error) {
	removeAbandoned()
	path, err := folderOf(cmp.Or(name, privatePrefix+rand.Text()))
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
	}
	f, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	if err = f.lock(); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("a fabric called %q is already served; stop it, or give this one another name with --socket", name)
	}
	if err == nil {
		err = f.empty()
	}
	if err != nil {
		return nil, errors.Join(err, f.handle.Close())
	}
	return f, nil
}

// removeAbandoned removes what private servers have left because they were killed. A server makes its socket only
// once it holds the lock, so a folder that has the one without the other is such.
func removeAbandoned() {
	prefix, _ := folderOf(privatePrefix)
	paths, _ := filepath.Glob(filepath.Join(prefix+"*", socketFile)) // Whatever fails, the folder only stays.
	for _, path := range paths {
		f, err := openFolder(filepath.Dir(path))
		switch {
		case err != nil:
		case f.lock() == nil:
			_ = f.remove()
		default:
			_ = f.handle.Close()
		}
	}
}

func (f *folder) lock() error { return unix.Flock(int(f.handle.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// openFolder refuses a folder that another user could have made or could change, since programs load code from it.
func openFolder(path string) (*folder, error) {
	handle, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var status unix.Stat_t
	if err = unix.Fstat(int(handle.Fd()), &status); err == nil && (int(status.Uid) != os.Geteuid() || status.Mode&0o077 != 0) {
		err = fmt.Errorf("%s is not yours alone; remove it, or choose another name with --socket", path)
	}
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return &folder{path, handle}, nil
}

func (f *folder) empty() error {
	names, err := f.handle.Readdirnames(0)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(f.path, name)))
	}
	return err
}

func (f *folder) address() string { return socket.Address(f.handle, socketFile) }

func (f *folder) remove() error {
	return errors.Join(os.RemoveAll(f.path), f.handle.Close())
}
