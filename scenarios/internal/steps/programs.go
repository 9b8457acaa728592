package steps

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/fabric/topo"
)

// realPrograms are those of one run, with the folder that takes their output.
type realPrograms struct {
	*bridge.Programs
	dir     string
	keep    bool
	logs    []*os.File
	failure *OpenSMFailure
}

func programsOf(r *Run) *realPrograms {
	return Shared(r, func() *realPrograms { return new(realPrograms) })
}

// needPrograms sets them up at first use.
func needPrograms(r *Run) (p *realPrograms, err error) {
	if p = programsOf(r); p.Programs != nil {
		return p, nil
	}
	if p.Programs, err = bridge.NewPrograms(r.Context(), r.Bed, r.Abort); err != nil {
		return nil, err
	}
	r.Defer(p.close)
	r.OnPower(func(node topo.NodeIndex, on bool) {
		if !on {
			p.KillNode(node)
		}
	})
	// The name has a fixed length, since that of the environment moves a program's stack.
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), "ibfab-run-"+rand.Text()[:10]))
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
	}
	p.dir = dir
	return p, nil
}

// KeepPrograms keeps the output and logs of the run's real programs beyond [Run.Close], and returns their folder.
// If none ran, that is "".
func (r *Run) KeepPrograms() string {
	p := programsOf(r)
	p.keep = true
	return p.dir
}

// create makes a file in the folder, which stays open until the run is closed.
func (p *realPrograms) create(name string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(p.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		p.logs = append(p.logs, file)
	}
	return file, err
}

func (p *realPrograms) close() error {
	err := p.Close()
	for _, file := range p.logs {
		err = errors.Join(err, file.Close())
	}
	if !p.keep {
		_ = os.RemoveAll(p.dir) // What a program has made impossible to remove is no reason to fail the run.
	}
	return err
}
