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
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
)

const (
	socketFile          = "ibfab.sock"
	attributeSocketFile = "sysfs.sock" // See [attribute].
	folderVariable      = "IBFAB_DIR"
	privatePrefix       = "private."
)

// folder holds a server's socket, skeletons and scratch files. Only its owner can enter it.
type folder struct {
	path string
	// handle is open on the folder. A server's is locked, which tells a live one from the remains of a killed one.
	handle *os.File
}

var validName = regexp.MustCompile(`^[\w.:@+-]{1,64}$`)

func folderPrefix() string { return fmt.Sprintf("ibfab-%d-", os.Geteuid()) }

func folderOf(name string) (string, error) {
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a fabric; use up to 64 letters, digits and any of _.:@+-", name)
	}
	return filepath.Abs(filepath.Join(os.TempDir(), folderPrefix()+url.QueryEscape(name)))
}

// claimFolder makes the empty folder of a new server. Without a name it is one that nobody else can guess.
func claimFolder(name string) (*folder, error) {
	const pause, tries = 10 * time.Millisecond, 300
	removeAbandoned()
	path, err := folderOf(cmp.Or(name, privatePrefix+rand.Text()))
	if err != nil {
		return nil, err
	}
	// Another process may be removing an abandoned folder of this name, which takes it a moment.
	for range tries {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
		}
		f, err := lockFolder(path)
		switch {
		case err == nil:
			if err := f.empty(); err != nil {
				return nil, errors.Join(err, f.handle.Close())
			}
			return f, nil
		case !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
		if client, err := dial(path); err == nil {
			_ = client.Close()
			break
		}
		time.Sleep(pause)
	}
	return nil, fmt.Errorf("a fabric called %q is already served; stop it, or give this one another name with --socket", name)
}

// removeAbandoned removes the folders of this user's servers that were killed, with all that their programs wrote there.
// A server makes its socket only once it holds the lock, so such a folder has a socket and is not locked.
func removeAbandoned() {
	entries, _ := os.ReadDir(os.TempDir()) // Whatever fails, a folder only stays.
	for _, entry := range entries {
		path := filepath.Join(os.TempDir(), entry.Name())
		if !strings.HasPrefix(entry.Name(), folderPrefix()) {
			continue
		}
		if _, err := os.Lstat(filepath.Join(path, socketFile)); err != nil {
			continue
		}
		if f, err := lockFolder(path); err == nil {
			_ = f.remove()
		}
	}
}

// lockFolder fails with EWOULDBLOCK if the folder is in use, and with ENOENT if it was removed before the lock was taken.
func lockFolder(path string) (*folder, error) {
	f, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(f.handle.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		locked, _ := f.handle.Stat()
		if named, _ := os.Lstat(path); os.SameFile(locked, named) {
			return f, nil
		}
		err = unix.ENOENT
	}
	return nil, errors.Join(err, f.handle.Close())
}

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
	_ = os.RemoveAll(f.path) // A file that a program has made impossible to remove is no reason to fail its run.
	return f.handle.Close()
}
