package experiment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/ibfab/ibfab/scenarios"
)

// Fingerprint is a hash of all that a scenario's results depend on: its text, its options and the content of the files that it names.
func Fingerprint(s *scenarios.Scenario) string {
	hash, options := sha256.New(), s.Options()
	_, _ = fmt.Fprintf(hash, "%q %q %q", s.Source(), options.Set, options.BringUp) // A hash takes any write.
	_, _ = fmt.Fprint(hash, options.Topology != "", options.Partitions != "")
	if options.Seed != nil {
		_, _ = fmt.Fprint(hash, *options.Seed)
	}
	for _, path := range s.Files()[1:] {
		if file, err := os.Open(path); err == nil { // One that has gone since loading changes the hash by its absence.
			size, _ := io.Copy(hash, file)
			_, _ = fmt.Fprint(hash, size, file.Close())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
