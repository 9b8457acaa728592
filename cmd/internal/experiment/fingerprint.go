package experiment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/ibfab/ibfab/scenarios"
)

// Fingerprint is a hash of all that a scenario's results depend on: its text, its options, and every file
// that loading it has read, included ones too.
func Fingerprint(s *scenarios.Scenario) string {
	hash, options := sha256.New(), s.Options()
	_, _ = fmt.Fprintf(hash, "%q %q %q", s.Source(), options.Set, options.BringUp) // A hash takes any write.
	_, _ = fmt.Fprint(hash, options.Topology != "", options.Partitions != "")
	if options.Seed != nil {
		_, _ = fmt.Fprint(hash, *options.Seed)
	}
	for _, path := range s.Files()[1:] {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			hashTopology(hash, s)
		} else if file, err := os.Open(path); err == nil { // A file that has gone since loading changes the hash by its absence.
			size, _ := io.Copy(hash, file)
			_, _ = fmt.Fprint(hash, size, file.Close())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// hashTopology stands in for the text of a topology that came through a pipe, which cannot be read again.
func hashTopology(hash io.Writer, s *scenarios.Scenario) {
	topology, rate, err := s.Points()[0].Topology()
	if err != nil {
		return // The runs will report it.
	}
	_ = topology.Export(hash, rate)
	for cable := range topology.Cables() {
		_, _ = fmt.Fprint(hash, cable.Delay) // The export has no delays.
	}
}
